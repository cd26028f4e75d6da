"""A wall clock that runs only while the engine is free to hear from the child."""

import asyncio
import contextlib
from collections.abc import AsyncIterator


class Clock:
    def __init__(self, seconds: float) -> None:
        self.left = seconds
        self._tick = min(0.1, seconds / 20)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises `TimeoutError` once the time is used up. A stalled loop costs only one tick."""
        loop = asyncio.get_running_loop()
        since = loop.time()
        timer: asyncio.TimerHandle

        def tick() -> None:
            nonlocal since, timer
            self.left -= self._tick
            since = loop.time()
            if self.left > 0:
                timer = loop.call_later(self._tick, tick)
            else:
                timeout.reschedule(since)

        if self.left <= 0:
            raise TimeoutError
        async with asyncio.timeout(None) as timeout:
            timer = loop.call_later(self._tick, tick)
            try:
                yield
            finally:
                timer.cancel()
                self.left -= min(loop.time() - since, self._tick)
