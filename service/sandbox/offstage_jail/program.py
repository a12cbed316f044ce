"""Runs one other program, confined like a job, on the descriptors that the service gave us."""

from __future__ import annotations

import os
import select
import shutil
import signal
import sys
from typing import NoReturn

from . import confine, usage
from .plan import Plan, Spec

_CANNOT_RUN = 126


def _be_program(plan: Plan, spec: Spec, command: list[str]) -> NoReturn:
    try:
        confine.confine_child(plan, spec)
        # Python ignores these, and a program would inherit that.
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"Cannot run {command[0]} in the sandbox: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(_CANNOT_RUN)


def run(plan: Plan, spec: Spec, command: list[str], lifeline: int) -> NoReturn:
    """Exits as the program does. The program is killed when `lifeline` closes, as it does if the service dies."""
    os.set_inheritable(lifeline, False)
    pid = confine.fork(plan)
    if pid == 0:
        _be_program(plan, spec, command)
    watch = usage.Watch()
    woken = confine.child_exits()
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        ready = select.select([lifeline, woken], [], [], usage.INTERVAL_SECONDS)[0]
        if woken in ready:
            os.read(woken, 4096)
        if lifeline in ready:
            confine.kill_tree(pid)
        for _, limit in watch.offenders({pid: spec}):
            print(f"Stopped at the sandbox's limit on {limit}.", file=sys.stderr, flush=True)
            confine.kill_tree(pid)
    confine.kill_group(pid)
    shutil.rmtree(plan.folder, ignore_errors=True)
    code = os.waitstatus_to_exitcode(ended[1])
    os._exit(code if code >= 0 else 128 - code)
