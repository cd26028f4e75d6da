"""The line from a worker to the driver. One connection carries one attempt at one trial.

The worker opens with its ticket's pass. After that, each line is a JSON `[tag, body]`.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import loaders
import protocols
import sandbox
from evolver.trials.cluster.addresses import Address

LINE_BYTES = 1 << 29  # an evaluator's folder has to fit
PASS_BYTES = 48  # the run's token, then the attempt's number
_PROBING = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 20, "TCP_KEEPCNT": 12}  # gives up in 5 minutes


@dataclass(frozen=True)
class Ticket:
    """All that the scheduler sees of a trial."""

    driver: Address
    passcode: str = field(repr=False)
    contract: str  # the SHA-256 of its pickle
    build: str
    require_isolation: bool


class Hangup(Exception):
    """The other end has gone."""


class Channel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        # A line is quiet for minutes. Unprobed, one whose other end vanished would wait for ever.
        if line := writer.get_extra_info("socket"):
            with suppress(OSError):
                line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                for name in _PROBING.keys() & vars(socket).keys():
                    line.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _PROBING[name])

    def send(self, tag: str, body: Any = None) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps([tag, body]).encode() + b"\n")

    async def receive(self) -> tuple[str, Any]:
        try:
            tag, body = json.loads(await self._reader.readuntil())
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            raise Hangup from None
        return tag, body

    def close(self) -> None:
        self._writer.transport.abort()


@cache
def build() -> str:
    """Names the code that decides a trial, which must be the same on every machine."""
    hashed = hashlib.sha256()
    for package in (loaders.__file__, protocols.__file__, sandbox.__file__, __file__):
        for path in sorted(Path(package).parent.rglob("*.py")):
            hashed.update(path.read_text(encoding="utf-8").encode())
    return f"build {hashed.hexdigest()[:12]} on Python {sys.version_info[0]}.{sys.version_info[1]}"
