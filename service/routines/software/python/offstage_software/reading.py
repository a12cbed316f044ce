"""Reads and searches the copy."""

from __future__ import annotations

from typing import Any

from .outline import MAX_TEXT_BYTES
from .text import is_binary, to_text
from .tree import members

_MAX_MATCHES = 200
_MATCHES_PER_FILE = 5
_MAX_LINE = 200


def read(paths: list[str], terms: list[str]) -> dict[str, Any]:
    """Gives the text files among `paths`, and the lines anywhere that hold one of `terms`."""
    files: list[dict[str, Any]] = []
    matches: list[str] = []
    wanted, terms = set(paths), [term.lower() for term in terms]
    for archive, member in members():
        is_searched = bool(terms) and len(matches) < _MAX_MATCHES
        if not member.isreg() or member.size > MAX_TEXT_BYTES or not (is_searched or member.name in wanted):
            continue
        content = file.read() if (file := archive.extractfile(member)) else b""
        if is_binary(content):
            continue
        text = to_text(content)
        if member.name in wanted:
            files.append(
                {
                    "path": member.name,
                    "text": text,
                    "utf8": content.decode(errors="replace").encode() == content,
                }
            )
        if is_searched:
            hits = [
                f"{member.name}:{number}: {line.strip()[:_MAX_LINE]}"
                for number, line in enumerate(text.split("\n"), 1)
                if any(term in line.lower() for term in terms)
            ]
            matches += hits[:_MATCHES_PER_FILE]
    return {"files": sorted(files, key=lambda found: paths.index(found["path"])), "matches": matches}
