"""The run's clock, which goes on where an earlier pass left off."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from archive.journal import Journal


class Clock:
    def __init__(self, journal: Journal, began: float | None = None) -> None:
        """`began` is when this pass did, by `time.monotonic`."""
        self._journal = journal
        self._zero: float = (began or time.monotonic()) - (journal.decision("clock") or 0.0)
        self._stopped_at: float | None = None
        self._deadlines: dict[asyncio.Timeout, float] = {}

    def now(self) -> float:
        return time.monotonic() - self._zero if self._stopped_at is None else self._stopped_at

    def save(self) -> None:
        self._journal.set_decision("clock", self.now())

    @asynccontextmanager
    async def until(self, deadline: float | None) -> AsyncIterator[None]:
        """Raises `TimeoutError` when this clock reaches `deadline`."""
        async with asyncio.timeout(None) as timeout:
            if deadline is not None and not math.isinf(deadline):
                self._deadlines[timeout] = deadline
                self._schedule()
            try:
                yield
            finally:
                self._deadlines.pop(timeout, None)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """No time passes in this block, and no deadline comes."""
        at = self._stopped_at = self.now()
        self._schedule()
        try:
            yield
        finally:
            self._zero, self._stopped_at = time.monotonic() - at, None
            self._schedule()

    def _schedule(self) -> None:
        zero = asyncio.get_running_loop().time() - self.now()
        for timeout, deadline in self._deadlines.items():
            if not timeout.expired():
                timeout.reschedule(zero + deadline if self._stopped_at is None else None)
