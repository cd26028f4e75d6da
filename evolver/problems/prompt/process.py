"""Run a command to its end or its limit, and leave none of its processes behind."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import psutil

MOST_OUTPUT = 5 * 2**20  # bytes
_KEPT_ERRORS = 4000  # bytes at the end of stderr
_LAST_OUTPUT_SECONDS = 2.0


@dataclass(frozen=True)
class Ended:
    code: int | None  # None at the time limit
    stdout: bytes  # longer than `MOST_OUTPUT` if it was killed for that
    stderr: bytes


class _Listener(asyncio.SubprocessProtocol):
    """`Process.wait` would also wait for any stray child that holds a pipe open."""

    def __init__(self) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.over, self.closed = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-_KEPT_ERRORS:]
        elif len(self.stdout) <= MOST_OUTPUT:
            self.stdout += data
        else:
            self.over.set()

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


async def run_process(
    arguments: Sequence[str],
    stdin: bytes,
    folder: str | None,
    seconds: float,
    fds: Sequence[int],
    environment: Mapping[str, str] | None = None,
) -> Ended:
    """Raises `OSError` if it cannot start."""
    spawn = asyncio.get_running_loop().subprocess_exec(
        _Listener, *arguments, cwd=folder, env=environment, pass_fds=fds, start_new_session=True
    )
    starting = asyncio.ensure_future(spawn)
    try:
        # Shielded: if cancelled, asyncio would kill it alone, and then wait for its children.
        transport, heard = await asyncio.shield(starting)
    except asyncio.CancelledError:
        with suppress(OSError):
            transport, _ = await starting
            _kill_tree(transport.get_pid(), alive=True)
            transport.close()
        raise
    try:
        pipe = cast("asyncio.WriteTransport", transport.get_pipe_transport(0))
        pipe.write(stdin)
        pipe.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await heard.over.wait()
        code = transport.get_returncode()
    finally:
        _kill_tree(transport.get_pid(), alive=transport.get_returncode() is None)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LAST_OUTPUT_SECONDS):
                    await heard.closed.wait()
        finally:
            transport.close()
    return Ended(code, bytes(heard.stdout), bytes(heard.stderr))


def _kill_tree(pid: int, *, alive: bool) -> None:
    """Its process group, and the descendants that have left that."""
    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(pid).children(recursive=True) if alive else []
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
