"""Keeps `multiprocessing` working at the `landlock` level, where /dev/shm is the host's and so is closed."""

from __future__ import annotations

import ctypes
import importlib
import mmap
import os
from typing import Any

from . import linux


def use_anonymous_memory() -> None:
    """Puts semaphores in shared memory that has no name, which forked workers inherit."""
    native: Any = importlib.import_module("_multiprocessing")
    named = native.SemLock
    # Freeing one would hand `sem_close` a semaphore that it did not open.
    kept: list[object] = []

    def create(kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> object:
        memory = mmap.mmap(-1, mmap.PAGESIZE)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        linux.call("sem_init", address, 1, value)
        semaphore = named._rebuild(address, kind, maxvalue, None)
        kept.append((memory, semaphore))
        return semaphore

    vars(create).update(SEM_VALUE_MAX=named.SEM_VALUE_MAX, _rebuild=named._rebuild)
    native.SemLock = create
    importlib.import_module("multiprocessing.heap").Arena._dir_candidates = []
    # joblib's workers are not forked, so it has to run in one process.
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"
