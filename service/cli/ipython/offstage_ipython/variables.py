"""Carries variables between IPython and a session. This one file runs on both sides.

Values travel as tagged JSON, .npy and Parquet. Pickle would let the sandbox run code on the user's machine.
"""

from __future__ import annotations

import base64
import datetime
import decimal
import hashlib
import io
import json
import sys
import types
from collections.abc import Callable
from importlib import import_module
from typing import Any

MAX_MB = 24
# Parquet may shrink a frame this much. One that is larger still is not even tried.
_BEST_COMPRESSION = 20

_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_FROM_TEXT: dict[type, Callable[[str], Any]] = {
    decimal.Decimal: decimal.Decimal,
    complex: complex,
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    datetime.datetime: datetime.datetime.fromisoformat,
}


def _written(size: int, write: Callable[[io.BytesIO], object]) -> str:
    if size > MAX_MB * 2**20 * _BEST_COMPRESSION:
        raise ValueError(f"it is larger than {MAX_MB} MB")
    buffer = io.BytesIO()
    write(buffer)
    return base64.b64encode(buffer.getvalue()).decode()


def _encode(value: Any) -> Any:
    kind, numpy, pandas = type(value), sys.modules.get("numpy"), sys.modules.get("pandas")
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in _COLLECTIONS.values():
        return [kind.__name__, [_encode(item) for item in value]]
    if kind is dict:
        return ["dict", [[_encode(key), _encode(item)] for key, item in value.items()]]
    if kind in _FROM_TEXT:
        return [kind.__name__, str(value)]
    if kind is bytes:
        return ["bytes", _written(len(value), lambda file: file.write(value))]
    if numpy and (kind is numpy.ndarray or isinstance(value, numpy.generic)):
        tag = "ndarray" if kind is numpy.ndarray else "scalar"
        return [tag, _written(value.nbytes, lambda file: numpy.save(file, value, allow_pickle=False))]
    if pandas and kind is pandas.DataFrame:
        return [
            "DataFrame",
            _written(value.memory_usage().sum(), lambda file: value.to_parquet(file, engine="pyarrow")),
        ]
    if pandas and kind is pandas.Series:
        return ["Series", _encode((value.to_frame("_values"), value.name))]
    if pandas and kind is pandas.Timestamp:
        return ["Timestamp", _encode(pandas.Series([value]))]
    raise TypeError(f"it holds a {kind.__name__}")


def _read_parquet(file: io.BytesIO) -> Any:
    # Before 14.0.1, pyarrow unpickles what a Parquet file asks it to.
    if tuple(int(part) for part in import_module("pyarrow").__version__.split(".")[:3]) < (14, 0, 1):
        raise ImportError("data frames need pyarrow 14.0.1 or later")
    return import_module("pandas").read_parquet(file, engine="pyarrow")


def _decode(encoded: Any) -> Any:
    if not isinstance(encoded, list):
        return encoded
    tag, content = encoded
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](_decode(item) for item in content)
    if tag == "dict":
        return {_decode(key): _decode(item) for key, item in content}
    if tag == "Series":
        frame, name = _decode(content)
        series = frame.iloc[:, 0]
        series.name = name
        return series
    if tag == "Timestamp":
        return _decode(content).iloc[0]
    for kind, parse in _FROM_TEXT.items():
        if tag == kind.__name__:
            return parse(content)
    file = io.BytesIO(base64.b64decode(content))
    if tag == "DataFrame":
        return _read_parquet(file)
    if tag == "bytes":
        return file.getvalue()
    array = import_module("numpy").load(file, allow_pickle=False)
    return array[()] if tag == "scalar" else array


def is_data(name: str, value: Any) -> bool:
    return (
        name.isidentifier()
        and name[0] != "_"
        and not callable(value)
        and not isinstance(value, types.ModuleType)
    )


def _reason(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _texts(namespace: dict[str, Any]) -> tuple[dict[str, str], dict[str, str]]:
    texts, left_out = {}, {}
    for name, value in list(namespace.items()):
        try:
            if is_data(name, value):
                texts[name] = json.dumps(_encode(value))
        except Exception as error:
            left_out[name] = _reason(error)
    return texts, left_out


def pack(namespace: dict[str, Any], known: dict[str, str]) -> dict[str, dict[str, str]]:
    """The variables that differ from `known`, smallest first while they fit, and why any is left out."""
    texts, left_out = _texts(namespace)
    packed, room = {}, MAX_MB * 2**20
    for name, text in sorted(texts.items(), key=lambda item: len(item[1])):
        if known.get(name) == _digest(text):
            continue
        room -= len(json.dumps(text))
        if room >= 0:
            packed[name] = text
        else:
            left_out[name] = f"the variables are larger than {MAX_MB} MB together"
    return {
        "values": packed,
        "left_out": {name: why for name, why in left_out.items() if known.get(name) != why},
    }


def unpack(namespace: dict[str, Any], values: dict[str, str]) -> dict[str, str]:
    """Sets the variables, and gives why any could not be read."""
    left_out = {}
    for name, text in values.items():
        try:
            namespace[name] = _decode(json.loads(text))
        except Exception as error:
            left_out[name] = _reason(error)
    return left_out


def receive(namespace: dict[str, Any], values: dict[str, str]) -> dict[str, dict[str, str]]:
    """Runs in the session. Its `known` lets `pack` tell later what the assistant changed."""
    left_out = unpack(namespace, values)
    texts, unpackable = _texts(namespace)
    return {
        "left_out": left_out,
        "known": {**unpackable, **{name: _digest(text) for name, text in texts.items()}},
    }
