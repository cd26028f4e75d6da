"""The engine's two ways to get a child: forked by a server, or spawned where there is no fork."""

import asyncio
import contextlib
import socket
import subprocess
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import psutil

from sandbox import wire
from sandbox.clock import Clock
from sandbox.errors import SandboxError
from sandbox.keeper import SIGNALLED
from sandbox.kernel import Layers
from sandbox.launch import launch
from sandbox.server import MOST_AT_ONCE, STRICT_CHILD, WIDE_CHILD

PATIENCE_SECONDS = 120.0  # for the sandbox's own steps, such as importing scipy on a cold disk


class Ending(NamedTuple):
    code: int  # as in `subprocess`: negative for a signal
    cpu_seconds: float = 0.0


class Process(Protocol):
    line: socket.socket

    async def ended(self) -> Ending:
        """Wait for the whole tree to be gone."""

    def kill(self) -> None: ...

    def close(self) -> None: ...


async def receive(sock: socket.socket, decoder: wire.Decoder) -> wire.Frame:
    """The next frame. Raises `EOFError` when the other end has gone."""
    while (frame := decoder.take()) is None:
        try:
            data = await asyncio.get_running_loop().sock_recv(sock, wire.CHUNK_BYTES)
        except ConnectionError:
            data = b""
        if not data:
            raise EOFError
        decoder.feed(data)
    return frame


async def await_ready(sock: socket.socket, decoder: wire.Decoder) -> int:
    """The new process's id. No untrusted code has run in it yet."""
    with contextlib.suppress(OSError):  # a child that was forked ahead has spoken already
        decoder.feed(sock.recv(wire.CHUNK_BYTES))
    try:
        if (frame := decoder.take()) is None:
            async with Clock(PATIENCE_SECONDS).running():
                frame = await receive(sock, decoder)
    except EOFError:
        raise SandboxError("The sandbox cannot start: its process died") from None
    except TimeoutError:
        raise SandboxError("The sandbox cannot start: its process does not answer") from None
    tag, body = frame
    if tag != "ready":
        raise SandboxError(f"The sandbox cannot start: {' '.join(body.split())}")
    return int(body)


class Forked:
    def __init__(self, line: socket.socket, leash: socket.socket, *, wide: bool) -> None:
        self.line = line
        self._leash = leash
        self._wide = wide
        self._ending: Ending | None = None

    async def ended(self) -> Ending:
        if self._ending is None:
            try:
                _, (code, cpu_seconds) = await receive(self._leash, wire.Decoder())
            except EOFError:
                raise SandboxError("The sandbox's server was killed from outside") from None
            if self._wide and code < 0:
                raise SandboxError("A sandbox process was killed from outside")
            signalled = self._wide and code > SIGNALLED
            self._ending = Ending(SIGNALLED - code if signalled else code, cpu_seconds)
        return self._ending

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            self._leash.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.line.close()
        self._leash.close()


class ForkServer:
    def __init__(self, entry: str, preload: Sequence[str], layers: Layers) -> None:
        self._process, self._control = launch(entry, preload, layers)
        self._ready = False
        self._turn = asyncio.Lock()
        self._spares: deque[Forked] = deque()
        self._terms = b""  # that the spares were given
        self._streak = 0  # children that have been asked for on these terms

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def fork(self, terms: bytes, *, wide: bool) -> Forked:
        """A child that has been sent `terms` and nothing else.

        While the terms stay the same, children are forked ahead of need and several at once,
        which costs the server half as much.
        """
        async with self._turn:
            if not self._ready:
                await await_ready(self._control, wire.Decoder())
                self._ready = True
            if terms != self._terms:
                self._dismiss_spares()
                self._terms, self._streak = terms, 0
            self._streak += 1
            batch = min(MOST_AT_ONCE, 1 + self._streak // MOST_AT_ONCE)
            if len(self._spares) <= batch // 2:
                await self._order(batch, wide)
            return self._spares.popleft()

    async def _order(self, count: int, wide: bool) -> None:
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            near, far = [], []
            for _ in range(2 * count):
                mine, other = socket.socketpair()
                near.append(ours.enter_context(mine))
                far.append(theirs.enter_context(other).fileno())
                mine.setblocking(False)
            lines, leashes = near[::2], near[1::2]
            for line in lines:
                line.sendall(self._terms)
            await self._send(WIDE_CHILD if wide else STRICT_CHILD, far)
            ours.pop_all()
        self._spares += (Forked(*pair, wide=wide) for pair in zip(lines, leashes, strict=True))

    def _dismiss_spares(self) -> None:
        while self._spares:
            self._spares.pop().close()

    async def _send(self, kind: bytes, descriptors: Sequence[int]) -> None:
        while True:
            try:
                socket.send_fds(self._control, [kind], descriptors)
                return
            except BlockingIOError:
                await asyncio.sleep(0.005)

    def close(self) -> None:
        """Hang up, on which the server kills its children and exits."""
        self._dismiss_spares()
        self._control.close()
        try:
            self._process.communicate(timeout=2 if self._ready else 0)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


class Spawned:
    def __init__(self, entry: str, preload: Sequence[str], layers: Layers, terms: bytes) -> None:
        self._process, self.line = launch(entry, preload, layers)
        with contextlib.suppress(ConnectionError):  # `await_ready` finds out why
            self.line.sendall(terms)

    async def ended(self) -> Ending:
        while (code := self._process.poll()) is None:
            await asyncio.sleep(0.005)
        return Ending(code)

    def kill(self) -> None:
        if self._process.poll() is None:
            with contextlib.suppress(psutil.Error):
                for process in psutil.Process(self._process.pid).children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        process.kill()
            self._process.kill()

    def close(self) -> None:
        self.line.close()
        self._process.communicate()
