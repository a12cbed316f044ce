"""The file rules of the `landlock` level, for hosts that forbid user namespaces."""

from __future__ import annotations

import os
import stat
import struct

from . import linux

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH = 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_TRUNCATE, _IOCTL_DEVICE = 1 << 14, 1 << 15
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEVICE
#: How many file rights each ABI version knows.
_RIGHT_COUNTS = {1: 13, 2: 14, 3: 15, 4: 15}
_TCP_BIND_AND_CONNECT = 3
_ABSTRACT_SOCKETS_AND_SIGNALS = 3

_DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
_MACHINE_FACTS = ["/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu"]


def abi() -> int:
    return linux.call("syscall", _CREATE_RULESET, None, 0, 1, doing="Landlock")


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH)
    except (FileNotFoundError, PermissionError):
        return
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= _FOR_FILES
    rule = struct.pack("=Qi", rights, descriptor)
    linux.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0, doing=f"Landlock rule for {path}")
    os.close(descriptor)


def confine(readable: list[str], writable: list[str], *, host_network: bool) -> None:
    version = abi()
    every_right = (1 << _RIGHT_COUNTS.get(version, 16)) - 1
    network = _TCP_BIND_AND_CONNECT if version >= 4 and not host_network else 0
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version >= 6 else 0
    handled = struct.pack("3Q", every_right, network, scopes)
    ruleset = linux.call("syscall", _CREATE_RULESET, handled, len(handled), 0, doing="Landlock")
    for path in readable + _MACHINE_FACTS:
        _allow(ruleset, path, _READ)
    for path in writable + _DEVICES:
        _allow(ruleset, path, every_right & ~_MAKE_DEVICES)
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0, doing="Landlock")
    os.close(ruleset)
