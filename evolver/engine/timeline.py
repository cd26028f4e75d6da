"""The views after the latest commits, for the proposals that start from them."""

from __future__ import annotations

import asyncio

from evolver.engine.view import RunView


class Timeline:
    def __init__(self, lookahead: int) -> None:
        self._lookahead = lookahead
        self._views: dict[int, RunView] = {}
        self._awaited: dict[int, asyncio.Event] = {}

    def publish(self, number: int, view: RunView) -> None:
        self._views[number] = view
        self._views.pop(number - self._lookahead, None)
        if event := self._awaited.pop(number, None):
            event.set()

    def base(self, number: int) -> RunView:
        """The view that proposal `number` starts from."""
        return self._views[max(0, number - self._lookahead)]

    async def after(self, number: int) -> RunView:
        if number not in self._views:
            await self._awaited.setdefault(number, asyncio.Event()).wait()
        return self._views[number]
