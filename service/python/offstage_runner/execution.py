"""One call: run the code, then say what came of it."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator

from . import charts
from .channel import Channel, Message
from .compiler import Namespace, Program, compile_program
from .failures import PackagesRequired, describe
from .values import to_json

_libc = ctypes.CDLL(None)


class Interrupted(KeyboardInterrupt):
    """The service wants the call to end, because it timed out or was cancelled."""

    __module__ = "builtins"


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            if stream:
                stream.flush()
    _libc.fflush(None)


def _flush_open_files() -> None:
    """A script's exit would write out what it left unclosed. A call has no exit."""
    for value in gc.get_objects():
        if type(value) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                value.flush()


def _interrupt(*_: object) -> None:
    raise Interrupted


def ignore_interrupts() -> None:
    # A handler rather than SIG_IGN, which programs that the code starts would inherit.
    signal.signal(signal.SIGINT, lambda *_: None)


@contextlib.contextmanager
def _running_user_code(channel: Channel) -> Iterator[None]:
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        ignore_interrupts()
        # A process that the code forked must not answer in our place.
        if not channel.is_ours():
            flush_output()
            os._exit(0)


def _result(program: Program, namespace: Namespace) -> object:
    try:
        return to_json(program(namespace), "result")
    except SystemExit as request:
        if request.code not in (None, 0):
            raise
        return None


def _run_each(program: Program, namespace: Namespace, call: Message, results: list[Message]) -> None:
    start = namespace.copy()
    for item in namespace["_items"]:
        # Outside a session, one item's variables must not show up in the next.
        if not call["keep"]:
            namespace.clear()
            namespace.update(start)
        namespace["_item"] = item
        try:
            results.append({"result": _result(program, namespace)})
        except (Exception, SystemExit) as error:
            results.append({"error": describe(error, call["filename"])})


def _watch_charts(code: str, workspace: str) -> None:
    if "pyplot" in code:
        with contextlib.suppress(ImportError):
            __import__("matplotlib.pyplot")
    if "matplotlib.pyplot" in sys.modules:
        charts.watch(workspace)


def execute(call: Message, namespace: Namespace, channel: Channel, workspace: str) -> Message:
    outcome: Message = {"result": None, "error": None}
    namespace.pop("_item", None)
    namespace.update({"_items": call["items"], **call["variables"]})
    try:
        with _running_user_code(channel):
            program = compile_program(call["code"], call["filename"])
            _watch_charts(call["code"], workspace)
            if call["each"]:
                _run_each(program, namespace, call, outcome.setdefault("items", []))
            else:
                outcome["result"] = _result(program, namespace)
            wanted = [name for name in call["return_variables"] if name in namespace]
            outcome["variables"] = {name: to_json(namespace[name], name) for name in wanted}
            charts.finish(workspace)
    except BaseException as error:
        outcome["error"] = describe(error, call["filename"])
        # Figures belong to the call that drew them, even one that failed.
        with contextlib.suppress(Exception):
            if isinstance(error, (Interrupted, PackagesRequired)):
                sys.modules["matplotlib.pyplot"].close("all")
            charts.finish(workspace)
    if "open" in call["code"] or "write" in call["code"]:
        _flush_open_files()
    return outcome
