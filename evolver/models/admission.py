"""Who is sent next: by priority, within the concurrency, each endpoint's pace and the budget."""

from __future__ import annotations

import asyncio
import heapq
import itertools
import time
from dataclasses import dataclass, field

from archive.usage import Usage
from evolver.models.ledger import Ledger, Reservation

# A 429 takes one step down, and this many replies take it back. So stray 429s barely slow a run.
_REPLIES_PER_STEP = 6
_FAILURES_BEFORE_PAUSE = 5
_FORGOTTEN_SECONDS = 60.0  # with no failure for so long, the next one begins a new outage


@dataclass(eq=False)
class Ticket:
    lane: Lane
    role: str
    estimate: Usage
    granted: asyncio.Future[Reservation] = field(default_factory=asyncio.Future)


class Lane:
    """One endpoint's queue, and how much that endpoint takes at present."""

    def __init__(self, concurrency: int) -> None:
        self._ceiling = concurrency
        self._failures = 0
        self._outage: tuple[float, float] | None = None  # its first and its latest failure
        self.limit = float(concurrency)
        self.in_flight = 0
        self.paused = False
        self.queue: list[tuple[int, int, Ticket]] = []

    def answered(self) -> None:
        self._failures, self._outage = 0, None
        self.limit = min(self._ceiling, self.limit + self._step() / _REPLIES_PER_STEP)

    def throttled(self) -> None:
        self.limit = max(1.0, self.limit - self._step())

    def failed(self) -> bool:
        """Count a call's first failure. True once so many came in a row that it is no chance."""
        self._failures += 1
        return self._failures >= _FAILURES_BEFORE_PAUSE

    def down_since(self) -> float:
        """Note a failure, and return the time of the first one since the last answer."""
        now = time.monotonic()
        first, latest = self._outage or (now, now)
        self._outage = (first if now - latest < _FORGOTTEN_SECONDS else now), now
        return self._outage[0]

    def ready(self) -> bool:
        while self.queue and self.queue[0][2].granted.done():
            heapq.heappop(self.queue)
        return bool(self.queue) and not self.paused and self.in_flight < round(self.limit)

    def _step(self) -> float:
        return max(1.0, self.limit / 16)


class Admission:
    def __init__(self, concurrency: int, ledger: Ledger) -> None:
        self._concurrency = concurrency
        self._ledger = ledger
        self._free = concurrency
        self._lanes: dict[str, Lane] = {}
        self._arrivals = itertools.count()

    def lane(self, endpoint: str) -> Lane:
        if endpoint not in self._lanes:
            self._lanes[endpoint] = Lane(self._concurrency)
        return self._lanes[endpoint]

    async def enter(self, ticket: Ticket, priority: int) -> Reservation:
        """Wait for a slot and a reservation. Close the reservation, then `leave`."""
        self.queue(ticket, priority)
        try:
            return await ticket.granted
        except asyncio.CancelledError:
            if ticket.granted.cancelled() or ticket.granted.exception():
                self._admit()
            else:  # granted and cancelled in the same turn of the loop
                self._ledger.release(ticket.granted.result())
                self.leave(ticket.lane)
            raise

    def queue(self, ticket: Ticket, priority: int) -> None:
        """A ticket that is queued twice goes by its better place."""
        heapq.heappush(ticket.lane.queue, (priority, next(self._arrivals), ticket))
        self._admit()

    def leave(self, lane: Lane) -> None:
        self._free += 1
        lane.in_flight -= 1
        self._admit()

    def pause(self, lane: Lane, seconds: float) -> None:
        def reopen() -> None:
            lane.paused = False
            self._admit()

        if not lane.paused:
            lane.paused = True
            asyncio.get_running_loop().call_later(seconds, reopen)

    def _admit(self) -> None:
        while self._free and (heads := [x.queue[0] for x in self._lanes.values() if x.ready()]):
            _, _, ticket = min(heads)
            try:
                reservation = self._ledger.reserve(ticket.role, ticket.estimate)
            except Exception as error:  # it is this ticket's, not that of whoever freed the slot
                ticket.granted.set_exception(error)
                continue
            if reservation is None:
                return  # letting smaller calls pass would starve it
            self._free -= 1
            ticket.lane.in_flight += 1
            ticket.granted.set_result(reservation)
