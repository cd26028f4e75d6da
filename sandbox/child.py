"""The engine's handle on one confined child. Nothing that the child sends is trusted."""

import asyncio
import contextlib
import math
import os
import signal
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from sandbox import usage, wire
from sandbox.clock import Clock
from sandbox.errors import ChildFailed, SandboxError
from sandbox.inside import KEPT_CHARS
from sandbox.kernel import Layers
from sandbox.limits import Limits, Profile
from sandbox.processes import PATIENCE_SECONDS, Process, await_ready, receive

Serve = Callable[[Any], Awaitable[Any]]

_WATCH_SECONDS = 0.1
_DYING_SECONDS = 1.0


def terms_for(limits: Limits, profile: Profile, scratch: Path | None) -> bytes:
    """The frame by which a child confines itself. It says nothing of the task."""
    terms = {
        "scratch": scratch and str(scratch),
        "readable": [os.path.abspath(path) for path in profile.readable],
        "listable": profile.listable,
        "python_path": profile.python_path,
        "environment": dict(profile.environment),
        "workspace": scratch and profile.workspace and os.path.realpath(profile.workspace),
        "gpu": bool(scratch and profile.gpu),
        "door": scratch and profile.door,
        "cpu_seconds": _cpu_seconds(limits, scratch),
        "memory_mb": limits.memory_mb,
        "scratch_mb": limits.scratch_mb,
        "printed_chars": limits.printed_chars,
    }
    return wire.encode("terms", terms)


def _cpu_seconds(limits: Limits, scratch: Path | None) -> int:
    """A backstop, for a child that computes while its clock is paused."""
    cores = (os.cpu_count() or 1) if scratch else 1
    return math.ceil(min(limits.wall_seconds, 1e6) * cores) + 1


class Child:
    pid: int

    def __init__(
        self, process: Process, limits: Limits, layers: Layers, writable: Sequence[Path]
    ) -> None:
        self.scratch = writable[0] if writable else None  # it goes when the child does
        self._writable = writable
        self.printed = ""  # the tail of what it has printed
        self._process = process
        self._limits = limits
        self._layers = layers
        self._clock = Clock(limits.wall_seconds)
        self._decoder = wire.Decoder(limits.frame_bytes)
        self._failure: ChildFailed | None = None
        self._killed = False
        self._watcher: asyncio.Task[None] | None = None
        self._posted: list[tuple[str, Mapping[str, Any]]] = []

    @property
    def seconds(self) -> float:
        """How much of its time it has used."""
        return self._limits.wall_seconds - self._clock.left

    async def start(self, seed: int) -> None:
        self.pid = await await_ready(self._process.line, self._decoder)
        self._seed = seed
        if self.scratch:
            self._watcher = asyncio.create_task(self._watch())

    def post(self, method: str, payload: Mapping[str, Any] | None = None) -> None:
        """Save a round trip: run this just before the next `call`, and drop its result.

        What it raises is the failure of that call and of all later ones.
        """
        self._posted.append((method, payload or {}))

    async def call(
        self, method: str, payload: Mapping[str, Any] | None = None, *, serve: Serve | None = None
    ) -> Any:
        """Run `guest.method(**payload)` in the child and return its JSON result.

        `serve` answers the child's requests, with the clock paused. What it raises passes through
        and kills the child, as cancellation does. The child's own faults raise `ChildFailed`.
        """
        if self._killed:
            raise self._failure or SandboxError("A child was called after it had been stopped")
        calls, self._posted = [*self._posted, (method, payload or {})], []
        try:
            tag, body = await self._exchange(wire.encode("calls", [self._seed, calls]))
            while tag == "request" and serve:
                tag, body = await self._exchange(wire.encode("reply", await serve(body)))
            return self._unpack(tag, body)
        except ChildFailed as failure:
            if failure.kind != "raised":
                self._kill(failure)
            raise
        except BaseException:
            self._kill()
            raise

    async def close(self) -> None:
        """Kill the whole tree, and wait until it is gone."""
        self._kill()
        if self._watcher:
            self._watcher.cancel()
        try:
            with contextlib.suppress(SandboxError, TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await self._process.ended()
        finally:
            self._process.close()

    def _kill(self, failure: ChildFailed | None = None) -> None:
        if not self._killed:
            self._killed, self._failure = True, failure
            self._process.kill()

    async def _exchange(self, frame: bytes) -> wire.Frame:
        try:
            async with self._clock.running():
                with contextlib.suppress(ConnectionError):  # its last words may still be there
                    await asyncio.get_running_loop().sock_sendall(self._process.line, frame)
                return await receive(self._process.line, self._decoder)
        except TimeoutError:
            raise self._timed_out() from None
        except EOFError:
            raise self._failure or await self._cause_of_death() from None

    def _unpack(self, tag: str, body: Any) -> Any:
        match tag, body:
            case "result", [value, str(printed)]:
                self._note(printed)
                return value
            case (("raised" | "memory" | "too large") as kind, [str(cause), str(printed)]):
                self._note(printed)
                raise ChildFailed(kind, cause[:KEPT_CHARS])
        raise ChildFailed("bad frame", "sent a frame that the engine did not expect")

    def _note(self, printed: str) -> None:
        self.printed = (self.printed + printed)[-KEPT_CHARS:]

    def _timed_out(self) -> ChildFailed:
        return ChildFailed("timeout", f"ran for more than {self._limits.wall_seconds:g} s")

    async def _cause_of_death(self) -> ChildFailed:
        try:
            async with Clock(_DYING_SECONDS).running():
                code, cpu_seconds = await self._process.ended()
        except TimeoutError:
            return ChildFailed("crashed", "closed its line to the engine")
        if code >= 0:
            return ChildFailed("crashed", f"exited with status {code}")
        if -code == signal.SIGXCPU or cpu_seconds >= _cpu_seconds(self._limits, self.scratch):
            return self._timed_out()
        name = {known.value: known.name for known in signal.Signals}.get(-code, f"signal {-code}")
        if name in ("SIGKILL", "SIGTERM") and self._layers.seccomp and not self.scratch:
            # A strict child can send no signal, not even to itself.
            raise SandboxError(f"A sandbox process was killed from outside ({name})")
        return ChildFailed("crashed", f"crashed with {name}")

    async def _watch(self) -> None:
        await asyncio.sleep(_WATCH_SECONDS)
        try:
            root = psutil.Process(self.pid)
            root = (self._layers.fork and root.parent()) or root  # orphans pass to the keeper
        except psutil.Error:
            return
        gauge = usage.Gauge(root, self._writable, self._limits)
        while not (failure := await asyncio.to_thread(gauge.excess)):
            await asyncio.sleep(_WATCH_SECONDS)
        self._kill(failure)
