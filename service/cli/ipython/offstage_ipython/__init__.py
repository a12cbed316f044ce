"""`%load_ext offstage_ipython` adds ai("...") and %ai. The model's code runs in the sandbox, never here."""

from __future__ import annotations

from typing import Any

from .assistant import Assistant
from .client import OffstageError

__all__ = ["Assistant", "OffstageError", "load_ipython_extension", "unload_ipython_extension"]


def load_ipython_extension(shell: Any) -> None:
    assistant = Assistant(shell)

    def magic(line: str, cell: str = "") -> None:
        """Has the assistant work on your variables: %ai INSTRUCTION, or %%ai above one."""
        assistant(f"{line}\n{cell}".strip())

    shell.push({"ai": assistant}, interactive=False)
    shell.register_magic_function(magic, "line_cell", "ai")


def unload_ipython_extension(shell: Any) -> None:
    if isinstance(shell.user_ns.get("ai"), Assistant):
        del shell.user_ns["ai"]
    for magics in shell.magics_manager.magics.values():
        magics.pop("ai", None)
