"""A semaphore that lets the oldest proposal's trials through first."""

from __future__ import annotations

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class PrioritySemaphore:
    def __init__(self, places: int) -> None:
        self._places = self._free = places
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    def resize(self, places: int) -> None:
        """Those who are inside stay."""
        self._free += places - self._places
        self._places = places
        self._admit()

    @asynccontextmanager
    async def turn(self, priority: int) -> AsyncIterator[None]:
        admitted = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), admitted))
        self._admit()
        try:
            await admitted
            yield
        finally:
            if not admitted.cancelled():
                self._free += 1
                self._admit()

    def _admit(self) -> None:
        while self._free > 0 and self._waiting:
            *_, admitted = heapq.heappop(self._waiting)
            if not admitted.cancelled():
                self._free -= 1
                admitted.set_result(None)
