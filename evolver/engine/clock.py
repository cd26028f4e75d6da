"""The run's clock, which goes on where an earlier pass left off."""

from __future__ import annotations

import asyncio
import math
import time

from archive.journal import Journal


class Clock:
    def __init__(self, journal: Journal, began: float | None = None) -> None:
        """`began` is when this pass did, by `time.monotonic`."""
        self._journal = journal
        self._zero: float = (began or time.monotonic()) - (journal.decision("clock") or 0.0)

    def now(self) -> float:
        return time.monotonic() - self._zero

    def save(self) -> None:
        self._journal.set_decision("clock", self.now())

    def until(self, deadline: float | None) -> asyncio.Timeout:
        if deadline is None or math.isinf(deadline):
            return asyncio.timeout(None)
        return asyncio.timeout(deadline - self.now())
