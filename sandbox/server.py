"""The fork server: one thread, no secrets, and never a byte of any task or candidate.

For each child the engine sends two sockets. The child gets the wire. The server keeps the leash:
it kills the child when the engine lets go of that, and reports there how the child ended.
"""

import _thread
import contextlib
import gc
import importlib
import os
import selectors
import signal
import socket
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from sandbox import inside, jail, keeper, kernel, wire

STRICT_CHILD, WIDE_CHILD = b"s", b"w"
MOST_AT_ONCE = 8


class _Leashed(NamedTuple):
    leash: socket.socket
    stop: int  # the signal that ends it


class Server:
    def __init__(self, control: socket.socket, entry: ModuleType, cell: jail.Jail) -> None:
        self._control = control
        self._entry = entry
        self._jail = cell
        self._pid = os.getpid()
        self._children: dict[int, _Leashed] = {}
        self._selector = selectors.PollSelector()
        self._deaths, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._selector.register(control, selectors.EVENT_READ)
        self._selector.register(self._deaths, selectors.EVENT_READ)
        # Where Python lacks close_range, as conda's does, closing costs a call for each number.
        self._highest = max(map(int, os.listdir("/proc/self/fd" if kernel.LINUX else "/dev/fd")))

    def run(self, engine: int) -> None:
        try:
            # A fork of the engine may hold our socket open, so watch the engine itself too.
            while os.getppid() == engine:
                ready = [key for key, _ in self._selector.select(1.0)]
                for key in ready:
                    if key.data:
                        self._selector.unregister(key.fd)
                        os.kill(key.data, self._children[key.data].stop)
                if any(key.fd == self._deaths for key in ready):
                    self._reap()
                if any(key.fileobj is self._control for key in ready) and not self._fork():
                    return
        finally:
            for pid, child in self._children.items():
                os.kill(pid, child.stop)
            for pid in self._children:
                os.waitpid(pid, 0)

    def _fork(self) -> bool:
        kind, descriptors, _, _ = socket.recv_fds(self._control, 1, 2 * MOST_AT_ONCE)
        lines, leashes = descriptors[::2], descriptors[1::2]
        self._highest = max([self._highest, *descriptors])
        pids = []
        for line in lines:  # nothing else in here: each page written between forks is copied
            if (pid := os.fork()) == 0:
                try:
                    self._become_child(line, wide=kind == WIDE_CHILD)
                finally:
                    os._exit(1)
            pids.append(pid)
        stop = signal.SIGTERM if kind == WIDE_CHILD else signal.SIGKILL
        for pid, line, leash in zip(pids, lines, leashes, strict=True):
            os.close(line)
            self._children[pid] = _Leashed(socket.socket(fileno=leash), stop)
            self._selector.register(leash, selectors.EVENT_READ, pid)
        return bool(kind)

    def _become_child(self, line: int, *, wide: bool) -> NoReturn:
        signal.set_wakeup_fd(-1)
        start = 3
        for kept in sorted({line, self._jail.rules or line}):
            os.closerange(start, kept)
            start = kept + 1
        os.closerange(start, self._highest + 1)
        os.set_inheritable(line, False)
        kernel.signal_when_parent_dies(signal.SIGKILL, self._pid)
        sock = socket.socket(fileno=line)
        _, terms = wire.receive(sock, wire.Decoder())
        if wide:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            self._jail.supervisor = keeper.split(line, terms, self._pid)
        inside.live(sock, terms, self._entry, self._jail)

    def _reap(self) -> None:
        os.read(self._deaths, 4096)
        while self._children and (ended := os.wait4(-1, os.WNOHANG))[0]:
            pid, status, usage = ended
            if pid not in self._children:
                continue
            with self._children.pop(pid).leash as leash:
                with contextlib.suppress(KeyError):
                    self._selector.unregister(leash.fileno())
                report = [os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime]
                with contextlib.suppress(OSError):
                    leash.sendall(wire.encode("ended", report))


def _exit_with_engine() -> None:
    sys.stdin.buffer.read()
    os._exit(1)


def main(plan: Mapping[str, Any]) -> NoReturn:
    """Serve forks or, where there is no fork, be the one child."""
    if sys.platform == "win32":
        control = socket.fromshare(bytes.fromhex(sys.stdin.buffer.readline().decode()))
    else:
        control = socket.socket(fileno=plan["socket"])
    control.setblocking(True)
    os.environ.pop("LD_BIND_NOW")  # it has done its work, and other programs may not bear it
    layers = kernel.Layers(**plan["layers"])
    try:
        readable = jail.libraries()  # first, so that no import can widen it
        for name in plan["preload"]:
            importlib.import_module(name)
            if name.partition(".")[0] == "numpy":
                importlib.import_module("numpy.random")  # it loads lazily, too late to be seeded
        entry = importlib.import_module(plan["entry"])
        cell = jail.Jail(layers, readable)
    except Exception as error:
        control.sendall(wire.encode("unready", inside.describe(error)))
        os._exit(1)
    if not layers.fork:
        kernel.signal_when_parent_dies(getattr(signal, "SIGKILL", 0), plan["engine"])
        if not kernel.LINUX:
            _thread.start_new_thread(_exit_with_engine, ())  # `threading` would slow each fork
        inside.live(control, wire.receive(control, wire.Decoder())[1], entry, cell)
    server = Server(control, entry, cell)
    gc.collect()
    gc.freeze()  # or a child's first collection would copy every page
    control.sendall(wire.encode("ready", os.getpid()))
    server.run(plan["engine"])
    os._exit(0)
