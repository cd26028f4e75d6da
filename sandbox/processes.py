"""The engine's two ways to get a child: forked by a server, or spawned where there is no fork."""

import asyncio
import contextlib
import socket
import subprocess
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import psutil

from sandbox import wire
from sandbox.clock import Clock
from sandbox.errors import SandboxError
from sandbox.keeper import SIGNALLED
from sandbox.kernel import Layers
from sandbox.launch import launch
from sandbox.server import STRICT_CHILD, WIDE_CHILD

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


async def await_ready(sock: socket.socket, decoder: wire.Decoder, first: bytes = b"") -> int:
    """Send `first` and return the new process's id. No untrusted code has run in it yet."""
    try:
        async with Clock(PATIENCE_SECONDS).running():
            with contextlib.suppress(ConnectionError):
                await asyncio.get_running_loop().sock_sendall(sock, first)
            tag, body = await receive(sock, decoder)
    except EOFError:
        raise SandboxError("The sandbox cannot start: its process died") from None
    except TimeoutError:
        raise SandboxError("The sandbox cannot start: its process does not answer") from None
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

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def fork(self, *, wide: bool) -> Forked:
        async with self._turn:
            if not self._ready:
                await await_ready(self._control, wire.Decoder())
                self._ready = True
            with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
                pairs = []
                for _ in ("line", "leash"):
                    near, far = socket.socketpair()
                    pairs.append((ours.enter_context(near), theirs.enter_context(far).fileno()))
                    near.setblocking(False)
                (line, leash), descriptors = zip(*pairs, strict=True)
                await self._send(WIDE_CHILD if wide else STRICT_CHILD, descriptors)
                ours.pop_all()
        return Forked(line, leash, wide=wide)

    async def _send(self, kind: bytes, descriptors: Sequence[int]) -> None:
        while True:
            try:
                socket.send_fds(self._control, [kind], descriptors)
                return
            except BlockingIOError:
                await asyncio.sleep(0.005)

    def close(self) -> None:
        """Hang up, on which the server kills its children and exits."""
        self._control.close()
        try:
            self._process.communicate(timeout=2 if self._ready else 0)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


class Spawned:
    def __init__(self, entry: str, preload: Sequence[str], layers: Layers) -> None:
        self._process, self.line = launch(entry, preload, layers)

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
