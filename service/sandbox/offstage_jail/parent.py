"""A warm process that forks one confined child for each connection. It never reads a job's data.

The service writes `kill ID` and `interrupt ID` to its stdin, and reads a line of JSON from its stdout when it is
ready and when a child has ended. The end of stdin means that the service has gone, however that happened.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import select
import shutil
import signal
import socket
import time
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from . import confine, linux, usage
from .plan import Plan, Spec

#: Runs in a confined child, with its connection, its pipe for bulk data, and the service's options for it.
Serve = Callable[[socket.socket, int, Any], None]


def _report(**message: object) -> None:
    with contextlib.suppress(BrokenPipeError):
        os.write(1, json.dumps(message).encode() + b"\n")


def _open_pipes(folder: str) -> int:
    """Named pipes, which the service reads itself: what a job wrote survives however the job ends."""
    os.mkdir(folder)
    pipes = []
    for name in ("stdout", "stderr", "data"):
        os.mkfifo(f"{folder}/{name}", 0o600)
        pipes.append(os.open(f"{folder}/{name}", os.O_RDWR))
    for target, source in enumerate([os.open(os.devnull, os.O_RDONLY), *pipes[:2]]):
        os.dup2(source, target)
        os.close(source)
    return pipes[2]


class Parent:
    def __init__(self, plan: Plan, serve: Serve) -> None:
        self._plan = plan
        self._serve = serve
        self._children: dict[int, Spec] = {}
        self._limits_passed: dict[int, str] = {}
        self._unread = b""

    def _be_child(self, connection: socket.socket, spec: Spec, options: object) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            linux.close_all_but(connection.fileno())
            try:
                data = _open_pipes(os.path.join(self._plan.folder, spec.id))
                confine.confine_child(self._plan, spec)
            except OSError as error:
                connection.sendall(json.dumps({"problem": str(error)}).encode() + b"\n")
            else:
                connection.sendall(b"{}\n")
                self._serve(connection, data, options)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _start_child(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as lines:
            # The service sends nothing more until the child has answered.
            line = lines.readline()
            if not line:
                return
            request = json.loads(line)
            spec = Spec(**request["spec"])
            try:
                pid = confine.fork(self._plan)
            except OSError as error:
                connection.sendall(json.dumps({"problem": f"fork: {error}"}).encode() + b"\n")
                return
            if pid == 0:
                self._be_child(connection, spec, request["options"])
            self._children[pid] = spec

    def _reap(self) -> None:
        while self._children:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            if spec := self._children.pop(pid, None):
                confine.kill_group(pid)
                code = os.waitstatus_to_exitcode(status)
                _report(id=spec.id, code=code, limit=self._limits_passed.pop(pid, None))

    def _obey(self) -> bool:
        data = os.read(0, 65536)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for verb, child in (line.decode().split() for line in lines):
            for pid in [pid for pid, spec in self._children.items() if spec.id == child]:
                if verb == "kill":
                    confine.kill_tree(pid)
                else:
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(pid, signal.SIGINT)
        return bool(data)

    def _supervise(self, server: socket.socket) -> None:
        woken = confine.child_exits()
        watch = usage.Watch()
        next_check = 0.0
        while True:
            ready = select.select([0, woken, server.fileno()], [], [], usage.INTERVAL_SECONDS)[0]
            if 0 in ready and not self._obey():
                return
            if woken in ready:
                os.read(woken, 4096)
                self._reap()
            if server.fileno() in ready:
                with contextlib.suppress(ConnectionError):
                    self._start_child(server.accept()[0])
            if self._children and time.monotonic() > next_check:
                for pid, limit in watch.offenders(self._children):
                    self._limits_passed[pid] = limit
                    confine.kill_tree(pid)
                next_check = time.monotonic() + usage.INTERVAL_SECONDS

    def run(self) -> NoReturn:
        server = socket.socket(socket.AF_UNIX)
        server.bind(os.path.join(self._plan.folder, "parent.sock"))
        server.listen(1024)
        # A collection in a child would otherwise write to every inherited object, and so copy its page.
        gc.collect()
        gc.freeze()
        _report(ready=True)
        try:
            self._supervise(server)
        finally:
            for pid in self._children:
                confine.kill_tree(pid)
            shutil.rmtree(self._plan.folder, ignore_errors=True)
        os._exit(0)
