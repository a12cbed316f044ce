"""Network `web`: a process beside the job that carries its proxy connections to the service's address guard."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import signal
import socket
import struct
import threading
from collections.abc import Callable

from . import linux, syscalls

_ADDRESS = ("127.0.0.1", 3128)
_PROXY_URL = f"http://{_ADDRESS[0]}:{_ADDRESS[1]}"
ENVIRONMENT = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], _PROXY_URL)

_RECEIVE, _ANSWER, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_THREAD_STACK = 256 * 1024


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _carry(client: socket.socket, guard_path: str) -> None:
    with contextlib.suppress(OSError), client, socket.socket(socket.AF_UNIX) as guard:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        guard.connect(guard_path)
        threading.Thread(target=_copy, args=(client, guard), daemon=True).start()
        _copy(guard, client)
        client.shutdown(socket.SHUT_RD)


def _carry_in_background(client: socket.socket, guard_path: str) -> None:
    try:
        threading.Thread(target=_carry, args=(client, guard_path), daemon=True).start()
    except RuntimeError:
        client.close()


def _in_new_process(serve: Callable[[], None], *descriptors: int) -> None:
    if os.fork() == 0:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            linux.close_all_but(*descriptors)
            threading.stack_size(_THREAD_STACK)
            serve()
        finally:
            os._exit(1)


def listen(guard: int) -> None:
    """For a job with a network of its own. `guard` is an O_PATH descriptor of the guard's socket."""

    def serve() -> None:
        while True:
            _carry_in_background(server.accept()[0], f"/proc/self/fd/{guard}")

    with socket.create_server(_ADDRESS) as server:
        _in_new_process(serve, server.fileno(), guard)
    os.close(guard)


def _connected_pair() -> tuple[socket.socket, socket.socket]:
    """TCP rather than Unix sockets, because HTTP libraries set TCP options."""
    with socket.create_server((_ADDRESS[0], 0)) as server:
        theirs = socket.create_connection(server.getsockname())
        while True:
            ours, peer = server.accept()
            if peer == theirs.getsockname():
                return ours, theirs
            ours.close()


def _give_socket(listener: int, request: int, family: int, kind: int, guard_path: str) -> int:
    if family != socket.AF_INET or kind & 0xF != socket.SOCK_STREAM:
        raise OSError(errno.EAFNOSUPPORT, "only TCP over IPv4")
    ours, theirs = _connected_pair()
    with theirs:
        theirs.setblocking(not kind & socket.SOCK_NONBLOCK)
        _carry_in_background(ours, guard_path)
        addition = struct.pack("QIIII", request, 0, theirs.fileno(), 0, kind & socket.SOCK_CLOEXEC)
        return linux.call("ioctl", listener, _ADD_DESCRIPTOR, addition)


def _check_destination(pid: int, pointer: int) -> int:
    """A courtesy, so that code which ignores the proxy fails clearly. No `connect` is ever carried out."""
    try:
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            address = os.pread(memory.fileno(), 8, pointer)
    except OSError:
        return 0
    if address[2:] != struct.pack("!H", _ADDRESS[1]) + socket.inet_aton(_ADDRESS[0]):
        raise OSError(errno.ENETUNREACH, "only the proxy")
    return 0


def _answer_next(listener: int, guard_path: str) -> None:
    notice = bytearray(80)
    fcntl.ioctl(listener, _RECEIVE, notice)
    request, pid, _, call, _, _, first, second = struct.unpack_from("QIIiIQQQ", notice)
    value = failure = 0
    try:
        if call == syscalls.number("socket"):
            value = _give_socket(listener, request, first, second, guard_path)
        else:
            value = _check_destination(pid, second)
    except OSError as error:
        failure = -(error.errno or errno.EIO)
    fcntl.ioctl(listener, _ANSWER, struct.pack("QqiI", request, value, failure, 0))


def intercept(guard_path: str) -> Callable[[int], None]:
    """For a job on the host's network. Call it before confining, then pass the seccomp listener to its result."""
    ours, theirs = socket.socketpair()

    def serve() -> None:
        listener = socket.recv_fds(theirs, 1, 1)[1][0]
        while True:
            # The caller was interrupted or killed while it waited.
            with contextlib.suppress(FileNotFoundError):
                _answer_next(listener, guard_path)

    def hand_over(listener: int) -> None:
        with ours:
            socket.send_fds(ours, [b"."], [listener])
        os.close(listener)

    with theirs:
        _in_new_process(serve, theirs.fileno())
    return hand_over
