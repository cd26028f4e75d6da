"""A child's life: confine itself, then answer calls until the engine hangs up.

An entry module defines `Guest(request)`. `child.call("name", {...})` runs `guest.name(**{...})`,
and `request(value)` returns what the engine's `serve` answers. Candidate code can tamper with all
of this, so the engine trusts no frame after the first.
"""

import io
import os
import random
import socket
import sys
from collections.abc import Mapping
from types import FrameType, ModuleType
from typing import Any, NoReturn

from sandbox import wire
from sandbox.jail import Jail

KEPT_CHARS = 4000  # of what was printed, and of an error

_LIBRARIES = ("<frozen", "<string>", *sys.path)
_ROOT = os.path.dirname(os.path.dirname(__file__))


class _Line:
    def __init__(self, sock: socket.socket) -> None:
        self._sock = sock
        self._decoder = wire.Decoder()

    def send(self, tag: str, body: Any) -> None:
        self._sock.sendall(wire.encode(tag, body))

    def receive(self) -> wire.Frame:
        try:
            return wire.receive(self._sock, self._decoder)
        except (EOFError, OSError):
            os._exit(0)

    def request(self, body: Any) -> Any:
        self.send("request", body)
        return self.receive()[1]


class _Printed(io.TextIOBase):
    """Stands in for stdout and stderr. It keeps the tail, and ends a child that floods it."""

    encoding = "utf-8"

    def __init__(self, line: _Line, limit: int) -> None:
        self._line = line
        self._limit = limit
        self._count = 0
        self._tail = ""

    def write(self, text: str) -> int:
        self._count += len(text)
        self._tail = (self._tail + text)[-KEPT_CHARS:]
        if self._count > self._limit:
            cause = f"printed more than {self._limit:,} characters"
            self._line.send("too large", [cause, self.take()])
            os._exit(0)
        return len(text)

    def fileno(self) -> int:
        return 1

    def take(self) -> str:
        tail, self._tail = self._tail, ""
        return tail


def describe(error: BaseException) -> str:
    """The error, and the lines of untrusted code that led to it, innermost first."""
    places = []
    trace = error.__traceback__
    while trace:
        code = trace.tb_frame.f_code
        if not _is_ours_or_a_library(trace.tb_frame):
            places.append(f"{os.path.basename(code.co_filename)} line {trace.tb_lineno}")
            places[-1] += "" if code.co_name == "<module>" else f", in {code.co_name}"
        trace = trace.tb_next
    try:
        message = str(error)[: KEPT_CHARS // 2]
    except Exception:
        message = ""
    what = f"{type(error).__name__}: {message}" if message else type(error).__name__
    return f"{what} ({'; from '.join(places[:-6:-1])})" if places else what


def _is_ours_or_a_library(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return frame.f_code.co_filename.startswith((*_LIBRARIES, os.path.join(_ROOT, package, "")))


def _seed(seed: int) -> None:
    random.seed(seed)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed % (1 << 32))


def live(sock: socket.socket, terms: Mapping[str, Any], entry: ModuleType, jail: Jail) -> NoReturn:
    line = _Line(sock)
    try:
        jail.enter(terms)
        guest = entry.Guest(line.request)
    except Exception as error:
        line.send("unready", describe(error))
        os._exit(1)
    sys.stdout = sys.stderr = printed = _Printed(line, terms["printed_chars"])
    line.send("ready", os.getpid())
    seed, calls = line.receive()[1]
    _seed(seed)
    while True:
        try:
            while calls:
                method, payload = calls.pop(0)
                result = getattr(guest, method)(**payload)
            line.send("result", [result, printed.take()])
        except MemoryError as error:
            error.__traceback__ = None  # frees what the failed call held
            line.send("memory", [f"needed more than {terms['memory_mb']} MB of memory", ""])
        except BaseException as error:
            line.send("raised", [describe(error), printed.take()])
            while calls:  # a posted call failed, and all that follows counts on it
                line.receive()
                line.send("raised", [describe(error), ""])
        calls = line.receive()[1][1]
