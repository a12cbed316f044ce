"""Watches what each child's whole process tree uses, since resource limits count one process at a time."""

from __future__ import annotations

import contextlib
import mmap
import os
import re
from collections.abc import Iterator, Mapping

from . import linux
from .plan import MB, Spec

INTERVAL_SECONDS = 0.25


def kilobyte_fields(path: str, names: bytes) -> int:
    """The sum, in bytes, of the fields of a /proc file whose names match."""
    found = re.findall(rb"^(?:%s):\s+(\d+) kB" % names, linux.read_proc(path), re.MULTILINE)
    return sum(map(int, found)) * 1024


def _stat(pid: int) -> list[bytes]:
    """The fields after the name: state, parent, group and so on."""
    return linux.read_proc(f"{pid}/stat").rpartition(b")")[2].split()


def _memory(pid: int) -> int:
    """Counts a page that forks share once, unless the process has made itself unreadable."""
    with contextlib.suppress(OSError):
        try:
            return kilobyte_fields(f"{pid}/smaps_rollup", b"Pss_Anon|Pss_Shmem|SwapPss")
        except PermissionError:
            return kilobyte_fields(f"{pid}/status", b"RssAnon|RssShmem|VmSwap")
    return 0


class Watch:
    def __init__(self) -> None:
        self._available = os.path.exists("/proc/self/stat")
        #: What a child inherits is not charged to it.
        self._inherited = kilobyte_fields("self/status", b"RssAnon") if self._available else 0
        #: For each process seen, the child that it belongs to, or 0.
        self._owners: dict[int, int] = {}

    def _owner(self, pid: int, children: Mapping[int, Spec]) -> int:
        lineage = []
        while pid > 1 and pid not in children and pid not in self._owners:
            lineage.append(pid)
            parent, group = map(int, _stat(pid)[1:3])
            pid = group if group in children else parent
        owner = pid if pid in children else self._owners.get(pid, 0)
        self._owners.update(dict.fromkeys(lineage, owner))
        return owner

    def offenders(self, children: Mapping[int, Spec]) -> Iterator[tuple[int, str]]:
        """Each child that is past a limit, with the limit's name."""
        if not self._available:
            return
        alive = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        self._owners = {pid: owner for pid, owner in self._owners.items() if pid in alive}
        trees: dict[int, dict[int, list[bytes]]] = {pid: {} for pid in children}
        for pid in alive:
            with contextlib.suppress(OSError):
                if (owner := self._owner(pid, children)) in trees:
                    trees[owner][pid] = _stat(pid)
        for owner, tree in trees.items():
            allowed = children[owner].memory_mb * MB + self._inherited
            threads = sum(int(stat[17]) for stat in tree.values())
            resident = sum(int(stat[21]) for stat in tree.values()) * mmap.PAGESIZE
            if threads > children[owner].max_processes:
                yield owner, "processes"
            elif resident > allowed and sum(map(_memory, tree)) > allowed:
                yield owner, "memory"
