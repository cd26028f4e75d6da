"""The views after the latest commits, for the proposals that start from them."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable

from evolver.engine.view import RunView
from evolver.errors import BudgetExhausted

_FIRST_DEPTH = 16


class Timeline:
    def __init__(self, lookahead: int) -> None:
        self._lookahead = lookahead
        self._views: dict[int, RunView] = {}
        self._awaited: dict[int, asyncio.Event] = {}
        self._closed = False
        self._earliest = 0

    def publish(self, number: int, view: RunView) -> None:
        self._views[number] = view
        self._views.pop(number - self._lookahead, None)
        if event := self._awaited.pop(number, None):
            event.set()

    def restart(self, number: int, view: RunView) -> None:
        """No proposal may start from a view before this one."""
        self._views, self._earliest = {number: view}, number

    def at(self, number: int) -> RunView:
        return self._views[number]

    def close(self) -> None:
        """End every proposal that needs a view which is yet to come."""
        self._closed = True
        for event in self._awaited.values():
            event.set()

    def base(
        self, number: int, depth: Callable[[RunView], float] = lambda view: math.inf
    ) -> RunView | None:
        """The view that proposal `number` starts from: the oldest whose `depth` reaches it.

        A deep lookahead opens slowly, by one with each commit. Opened at once, it would spend a
        short run on children of the seed, before anything shows what a proposal costs.
        """
        oldest = max(self._earliest, number - self._lookahead, (number - _FIRST_DEPTH) // 2)
        known = ((at, self._views[at]) for at in range(oldest, number) if at in self._views)
        return next((view for at, view in known if number - at <= depth(view)), None)

    async def after(self, number: int) -> RunView:
        if number not in self._views and not self._closed:
            await self._awaited.setdefault(number, asyncio.Event()).wait()
        if number not in self._views:
            raise BudgetExhausted("the search has ended")
        return self._views[number]
