"""Runs one entry of `offstage python` in the session. It is sent each time, and leaves nothing behind."""

from __future__ import annotations

import ast
import codeop
import linecache
import sys
import traceback
import types
import warnings
from typing import Any


def _is_incomplete(source: str) -> bool:
    # As at Python's own prompt, a block is open until a blank line. A paste may hold several statements.
    for mode in ("single", "exec"):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return codeop.compile_command(source, symbol=mode) is None
        except (SyntaxError, ValueError, OverflowError):
            continue
    return False


def _run(source: str, name: str, namespace: dict[str, Any]) -> None:
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    body = ast.parse(source, name).body
    for tree, mode in ((ast.Module(body[:-1], []), "exec"), (ast.Interactive(body[-1:]), "single")):
        exec(compile(tree, name, mode, dont_inherit=True), namespace)


def _report(error: BaseException, name: str) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != name:
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames, file=sys.stderr)


def enter(namespace: dict[str, Any], source: str, number: int, last: bool) -> dict[str, Any]:
    if not last and _is_incomplete(source):
        return {"status": "incomplete", "instructions": [], "variables": []}
    instructions: list[str] = []

    def ai(instruction: str) -> None:
        """Has the assistant work on this session's variables, once this entry has finished."""
        instructions.append(str(instruction))

    name = f"<entry {number}>"
    status = "ok"
    namespace.setdefault("ai", ai)
    try:
        _run(source, name, namespace)
    except SystemExit:
        status = "exit"
    except Exception as error:
        _report(error, name)
        status = "error"
    finally:
        if namespace.get("ai") is ai:
            del namespace["ai"]
    variables = [
        f"{key} ({type(value).__name__})"
        for key, value in (namespace.items() if instructions else ())
        if not key.startswith("_") and not isinstance(value, types.ModuleType)
    ]
    return {"status": status, "instructions": instructions, "variables": variables}
