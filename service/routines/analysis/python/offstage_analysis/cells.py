"""Turns columns of text into numbers, dates and booleans. What can be read in two ways is refused."""

# The libraries are in the sandbox's environment, not in the type checker's.
# mypy: disable-error-code="import-not-found,import-untyped"

from __future__ import annotations

import re
from typing import Any

import pandas as pd

from .reading import Reading, UnreadableError

MISSING = {"", "n/a", "#n/a", "null", "nan", "\\n", "#div/0!", "#value!", "#ref!", "#num!"}
#: These may be real text, so they count as missing only among numbers and dates.
PLACEHOLDERS = {"na", "none", "nil", "-", "--", "\u2013", "\u2014", "?", ".", "..", "n.a."}

#: As Chinese and Japanese keyboards type digits and signs.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_ONES = str.maketrans("0123456789", "1111111111")
_PLAIN = re.compile(r"-?[0-9.,]+")
_CURRENCY = re.compile(r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)\b")
_GROUP_GAP = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}})([{mark}]\d*)?(e[+-]?\d+)?%?",
        re.I,
    )
    for mark, group in (".,", ",.")
}
#: Postcodes and long ids would lose digits as numbers.
_CODE = re.compile(r"0\d+|\d{16,}")
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?:\d{{4}}|\d\d){_TIME}")
_NAMED_MONTH = re.compile(
    rf"(?:\d\d?[ -][a-z]{{3,9}}\.?|[a-z]{{3,9}}\.? \d\d?),?[ -](?:\d{{4}}|\d\d){_TIME}", re.I
)
_DATE_NAME = re.compile(r"(?<![a-z])(date|datum|day)(?![a-z])", re.I)
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|UTC|[+-]\d\d:?\d\d)$")


def _bare(text: str) -> str:
    """A number without its currency sign and spaces, and with a plain minus in front."""
    if _PLAIN.fullmatch(text):
        return text
    text = text.translate(_FULL_WIDTH)
    text = _GROUP_GAP.sub("", _CURRENCY.sub("", text).strip()).replace("\u2212", "-")
    text = re.sub(r"\s+(?=%)|(?<=^[-(])\s+|\s+(?=\)$)", "", text)
    return re.sub(r"^\((.+)\)$|^([\d.,]+)-$", r"-\1\2", text)


def _marks(texts: list[str]) -> set[str]:
    """The decimal marks with which all of these are numbers."""
    if texts and not any(form.fullmatch(_bare(texts[0])) for form in _NUMBER.values()):
        return set()
    # Only a leading zero matters among the digits, so a million numbers have few shapes to check.
    shapes = {text[:3] + text[3:].translate(_ONES) for text in texts}
    return {mark for mark, form in _NUMBER.items() if all(form.fullmatch(_bare(shape)) for shape in shapes)}


def _number(text: str, mark: str) -> float:
    plain = _bare(text).replace("," if mark == "." else ".", "").replace(",", ".")
    if plain.endswith("%"):
        return float(plain[:-1]) / 100
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)


def _numbers(name: str, texts: list[str], marks: set[str], reading: Reading) -> list[float]:
    example = next((text for text in texts if "." in text or "," in text), None)
    if len(marks) == 1 or example is None:
        mark = min(marks)
    elif reading.decimal:
        mark = reading.decimal
    elif "." in example and reading.separator in (",", None):
        mark = "."
    else:
        raise UnreadableError(
            f'In the column "{name}", "{example}" may have a decimal mark or a thousands separator. '
            'Set `decimal` to "." or ",".'
        )
    if example and mark == ",":
        reading.notes.append(f'"{name}" was read with a decimal comma.')
    if any(text.endswith("%") for text in texts):
        reading.notes.append(f'The percentages in "{name}" were read as fractions.')
    currencies = sorted(set(_CURRENCY.findall(" ".join(texts))))
    if len(currencies) > 1:
        raise UnreadableError(
            f'The column "{name}" mixes {" and ".join(currencies)}. Give each its own column.'
        )
    if currencies:
        reading.notes.append(f'"{name}" is in {currencies[0]}.')
    return [_number(text, mark) for text in texts]


def _orders(texts: list[str]) -> set[bool]:
    """The values of `day_first` with which these can be dates."""
    found = [match for match in map(_YEAR_LAST.fullmatch, texts) if match]
    orders = {first for first in (True, False) if all(int(match[3 if first else 1]) <= 12 for match in found)}
    # Nobody who writes dates with dots puts the month first.
    return orders - {False} if any(match[2] == "." for match in found) else orders


def _dates(name: str, texts: list[str], reading: Reading) -> list[Any]:
    orders = _orders(texts)
    example = next((text for text in texts if _YEAR_LAST.fullmatch(text)), None)
    if not orders:
        raise UnreadableError(
            f'The dates in "{name}" put the day first in some rows only. Write them one way.'
        )
    if example and len(orders) == 2 and reading.day_first is None:
        raise UnreadableError(
            f'In the column "{name}", "{example}" may start with the day or the month. Set `day_first`.'
        )
    day_first = orders.pop() if len(orders) == 1 else bool(reading.day_first)
    zoned = any(_ZONE.search(text) for text in texts)
    dates = pd.Series(texts, dtype=object)
    # Asked for the day first, pandas would also turn round dates that start with the year.
    groups = dates.groupby([bool(day_first and _YEAR_LAST.fullmatch(text)) for text in texts])
    parts = [
        pd.to_datetime(part, format="mixed", dayfirst=first, utc=zoned, errors="coerce")
        for first, part in groups
    ]
    return list(pd.concat(parts).sort_index())


def _is_date(text: str) -> bool:
    return any(form.fullmatch(text) for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH))


def _values(name: str, texts: list[str], reading: Reading) -> list[Any] | None:
    """What the texts stand for, or None if they are only text."""
    if all(text.lower() in ("true", "false") for text in texts):
        return [text.lower() == "true" for text in texts]
    if marks := _marks(texts):
        return None if any(map(_CODE.fullmatch, texts)) else _numbers(name, texts, marks, reading)
    if all(map(_is_date, texts)):
        dates = _dates(name, texts, reading)
        strays = [text for text, date in zip(texts, dates) if pd.isna(date)]
        if not strays:
            return dates
    else:
        strays = [text for text in texts[:1000] if not (_marks([text]) or _is_date(text))]
    if len(strays) <= len(texts[:1000]) / 2:
        reason = f'it holds "{strays[0][:40]}"' if strays else "its values are written in more than one way"
        reading.notes.append(f'"{name}" was kept as text, because {reason}.')
    return None


def _distinct_texts(column: Any) -> list[str]:
    if column.dtype.kind != "O":
        return []
    return list(dict.fromkeys(value for value in column.tolist() if isinstance(value, str)))


def _typed(name: str, column: Any, raw: list[str], texts: list[str], reading: Reading) -> Any:
    values = _values(name, texts, reading) if texts else None
    if values is not None:
        meaning = dict(zip(texts, values))
    else:
        meaning = {text: text for text in map(str.strip, raw) if text.lower() not in MISSING}
        # R writes NA for a missing value, but among two-letter codes it is Namibia or North America.
        if not texts or any(len(text) != 2 for text in texts):
            meaning = {text: text for text in meaning if text != "NA"} if texts else {}
    cells = [meaning.get(cell.strip()) if isinstance(cell, str) else cell for cell in column.tolist()]
    return pd.Series(cells, index=column.index)


def with_types(frame: Any, reading: Reading) -> Any:
    raw = {name: _distinct_texts(column) for name, column in frame.items()}
    blank = MISSING | PLACEHOLDERS
    texts = {name: [text for text in map(str.strip, raw[name]) if text.lower() not in blank] for name in raw}
    # One column that can be read in one way only settles it for the others.
    marks = {min(found) for found in map(_marks, texts.values()) if len(found) == 1}
    if reading.decimal is None and len(marks) == 1:
        reading.decimal = marks.pop()
    dated = (column for column in texts.values() if all(map(_YEAR_LAST.fullmatch, column)))
    orders = {min(found) for found in map(_orders, dated) if len(found) == 1}
    if reading.day_first is None and len(orders) == 1:
        reading.day_first = orders.pop()
    columns = {
        name: _typed(name, column, raw[name], texts[name], reading) if raw[name] else column.infer_objects()
        for name, column in frame.items()
    }
    for name, column in columns.items():
        if column.dtype.kind in "if" and _DATE_NAME.search(name) and column.between(20_000, 60_000).any():
            reading.notes.append(
                f'"{name}" holds numbers. They may be spreadsheet dates: days since 1899-12-30.'
            )
    return pd.DataFrame(columns)
