"""Finds the table in a grid of cells, between a title above it and totals or notes below."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .cells import MISSING, PLACEHOLDERS
from .reading import Reading, UnreadableError

SAMPLE_ROWS = 200

_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|合计|合計)\s*:?", re.I)
_REMARK = re.compile(r"#|\*|```|\(?\d+ rows|(source|notes?|generated|exported|printed|end of)\b", re.I)
_NUMERIC = re.compile(r"[-+]?[\d.,]+")


def distinct_names(cells: Iterable[object]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = " ".join(str(cell).split()) or f"column_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)


def _find_header(text: Any) -> Any:
    """The first row with a name above every column that is mostly filled. An index column may lack one."""
    filled = text.head(SAMPLE_ROWS) != ""
    wide = filled[filled.sum(axis=1) >= filled.sum(axis=1).max() / 2]
    needed = list(wide.columns[wide.mean() > 0.5])
    fits = filled[needed].all(axis=1)
    if len(needed) > 1:
        fits |= filled[needed[1:]].all(axis=1) & ~filled[needed[0]]
    # "Source:" with a value beside it is as wide as a table of two columns.
    is_caption = text.head(SAMPLE_ROWS).iloc[:, 0].str.endswith(":")
    if is_caption.sum() > 1 or 1 not in text.index:
        fits &= ~is_caption
    label = fits.idxmax()
    if all(_NUMERIC.fullmatch(cell) for cell in text.loc[label] if cell):
        raise UnreadableError(
            f"Row {label + 1} should be the header, but holds only numbers. "
            "Set `header_row` to the header's row, or to 0 if there is none. "
            'For one column with decimal commas, set `separator` to ";".'
        )
    return label


def _has_units(body: Any) -> bool:
    """Whether the first row has words above the numbers, and nothing above the rest."""
    if len(body) < 3:
        return False
    first, rest = body.iloc[0], body.iloc[1:SAMPLE_ROWS]
    numeric = rest.apply(lambda column: column[column != ""].str.fullmatch(_NUMERIC.pattern).all())
    numeric &= (rest != "").any()
    worded = first.map(lambda cell: cell.lower() not in MISSING | PLACEHOLDERS)
    bracketed = first.str.fullmatch(r"\(.*\)|\[.*\]")
    is_unit = (numeric & ~first.str.contains(r"^\W*\d")) | bracketed
    return bool(worded.any() and is_unit[worded].all())


def _extra_rows(body: Any, header: Any, reading: Reading) -> list[int]:
    """Rows that are no data: repeated headers, comments, and totals and remarks at the end."""
    counts = (body != "").sum(axis=1)
    extra = set(body.index[(body == header).all(axis=1)])
    if body.shape[1] > 1:
        extra.update(body.index[(counts == 1) & body.iloc[:, 0].str.startswith("#")])
    for label in body.index[:0:-1][:SAMPLE_ROWS]:
        first = next(cell for cell in body.loc[label] if cell)
        apart = label - 1 not in body.index and not _NUMERIC.fullmatch(first)
        is_remark = counts[label] == 1 and body.shape[1] > 1 and (apart or _REMARK.match(first))
        if not (is_remark or _TOTAL.fullmatch(first) or label in extra):
            break
        extra.add(label)
    if extra:
        rows = ", ".join(str(label + 1) for label in sorted(extra)[:10])
        reading.notes.append(f"Left out as totals, remarks or repeated headers: row {rows}.")
    inner = body.index[body.iloc[:, 0].str.fullmatch(_TOTAL.pattern, case=False)].difference(list(extra))
    if len(inner):
        reading.notes.append(f"Row {inner[0] + 1} looks like a total, but was kept, since data follows it.")
    return list(extra)


def table_in(grid: Any, reading: Reading) -> Any | None:
    """`grid` has the file's rows, numbered from 0, with "" for an empty cell. None if all are empty."""
    text = grid.astype(str).fillna("").apply(lambda column: column.str.strip())
    filled = text != ""
    text = text.loc[filled.any(axis=1), filled.any()]
    if text.empty:
        return None
    label = _find_header(text) if reading.header_row is None else reading.header_row - 1
    if label >= 0 and label not in text.index:
        raise UnreadableError(f"Row {label + 1} is empty. Set `header_row` to the row with the column names.")
    if label > text.index[0]:
        reading.notes.append(f"The header is row {label + 1}. What is above it was left out.")
    text = text.loc[label:]
    text = text.loc[:, (text != "").any()]
    header = text.loc[label] if label >= 0 else text.iloc[0].map(lambda _: "")
    body = text.loc[label + 1 :]
    body = body.drop(_extra_rows(body, header, reading))
    if label >= 0 and _has_units(body):
        units = ", ".join(f'"{name}" in {unit}' for name, unit in zip(header, body.iloc[0]) if unit)
        reading.notes.append(f"Row {body.index[0] + 1} was taken for units: {units}.")
        body = body.iloc[1:]
    if reading.separator and label >= 0 and header.iloc[-1] == "":
        overfull = body.index[body.iloc[:, -1] != ""]
        if len(overfull):
            raise UnreadableError(
                f"Row {overfull[0] + 1} has more values than the header has names. "
                f"Put quotes round values that hold {reading.separator!r}, or name the column."
            )
    table = grid.loc[body.index, body.columns].reset_index(drop=True)
    return table.set_axis(distinct_names(header), axis=1)
