"""One trial of code that has its own HTTP client, and so its own timeouts and fallbacks.

Such code must never be scored on what it did about a slow or failing provider. So when it gives up
on a call, or a call was delayed by failures, it is run again, and gets the same replies at once.
"""

import asyncio
import contextlib
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from loaders.contract import CallRefused, Host, Json, Outcome, Step
from sandbox import SandboxError
from sandbox.clock import Clock

Work = Callable[[], Awaitable[Outcome]]
_Name = tuple[str, int]  # a request, and how often it has been made in one attempt

_MOST_STRAYS = 2  # attempts that did not repeat the request for whose sake they were made


class Over(Exception):
    """The attempt that made the request has ended."""


class Visit:
    """`seconds` do not count waits for the model. `who` is as in "the application"."""

    def __init__(self, host: Host, who: str, seconds: float, calls: int | None = None) -> None:
        self.host = host
        self._who = who
        self._seconds = seconds
        self._most = calls
        self._flights: dict[_Name, asyncio.Future[Json]] = {}  # of all attempts
        self._attempt = _Attempt()

    @property
    def has_called(self) -> bool:
        return bool(self._attempt.asked)

    async def run(self, work: Work) -> Outcome:
        """Outages pass through, whatever `work` would have made of them."""
        strays = 0
        try:
            while True:
                attempt = self._attempt
                outcome = await self._once(attempt, work)
                await asyncio.gather(*self._flights.values())
                strays += attempt.strayed
                if attempt.abandoned and strays > _MOST_STRAYS:
                    raise self._unsteady()
                if attempt.abandoned:
                    self._attempt = _Attempt(attempt.abandoned)
                elif attempt.delayed and not strays:
                    self._attempt = _Attempt(attempt.delayed, outcome)
                else:
                    assert outcome
                    return outcome
        finally:
            for flight in self._flights.values():
                flight.cancel()
            await asyncio.gather(*self._flights.values(), return_exceptions=True)

    async def forward(self, api: str, body: Json) -> Json:
        """As `Host.forward`. Cancel it when its client hangs up."""
        attempt, request = self._attempt, json.dumps([api, body], sort_keys=True)
        if attempt.is_over:
            raise Over
        attempt.asked[request] += 1
        name = request, attempt.asked[request]
        is_new = name not in self._flights
        if ending := self._ending(attempt, is_new):
            attempt.end(ending)
            raise Over
        if is_new:
            self._flights[name] = asyncio.ensure_future(self.host.forward(api, body))
            attempt.pending.append(name)
        try:
            with self.waiting():
                reply = await asyncio.shield(self._flights[name])
        except asyncio.CancelledError:
            if is_new:
                attempt.end(None)
            raise
        if is_new and not attempt.is_over:
            attempt.pending.remove(name)
            attempt.delayed = attempt.delayed or (name if reply.get("delayed") else None)
        attempt.refusals.append(reply.get("refusal", ""))
        return reply

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """For the host. The clock stops, and an outage ends the trial."""
        attempt = self._attempt
        attempt.waits += 1
        attempt.changed.set()
        try:
            yield
        except CallRefused:
            raise
        except Exception as outage:
            attempt.end(outage)
            raise Over from outage
        finally:
            attempt.waits -= 1
            attempt.changed.set()

    def _ending(self, attempt: "_Attempt", is_new: bool) -> Outcome | Exception | None:
        if self._most is not None and attempt.asked.total() > self._most:
            excess = f"{self._who} asked for more than {self._most} model calls (--max-calls)"
            return Outcome(status="limit", detail=excess)
        if is_new and attempt.strayed and attempt.earlier:
            return attempt.earlier  # its requests vary by themselves, so nothing can be confirmed
        if is_new and self._most is not None and len(self._flights) >= self._most:
            return attempt.earlier or self._unsteady()
        return None

    async def _once(self, attempt: "_Attempt", work: Work) -> Outcome | None:
        clock, working = Clock(self._seconds), asyncio.ensure_future(work())
        working.add_done_callback(lambda _: attempt.changed.set())
        try:
            while not (attempt.is_over or working.done()):
                attempt.changed.clear()
                async with contextlib.nullcontext() if attempt.waits else clock.running():
                    await attempt.changed.wait()
            if not attempt.is_over:
                attempt.end(working.exception() or attempt.explained(working.result()))
        except TimeoutError:
            late = f"{self._who} ran for more than {self._seconds:g} s"
            attempt.end(Outcome(status="timeout", detail=late))
        finally:
            attempt.end(None)
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)
        if isinstance(attempt.ending, BaseException):
            raise attempt.ending
        return attempt.ending

    def _unsteady(self) -> SandboxError:
        return SandboxError(
            f"{self._who} gives up on its model calls before they are answered, and words them "
            "differently each time, so it cannot be scored: raise its client's timeout"
        )


class _Attempt:
    def __init__(self, purpose: _Name | None = None, earlier: Outcome | None = None) -> None:
        self._purpose = purpose  # the call that disturbed the attempt before
        self.earlier = earlier  # the outcome of that attempt, if it came to one
        self.asked: Counter[str] = Counter()
        self.pending: list[_Name] = []  # new calls whose replies it has not had
        self.delayed: _Name | None = None
        self.refusals: list[str] = []  # for each reply; empty where the model was asked
        self.waits = 0
        self.changed = asyncio.Event()
        self.is_over = False
        self.ending: Outcome | BaseException | None = None

    @property
    def strayed(self) -> bool:
        return self._purpose is not None and self.asked[self._purpose[0]] < self._purpose[1]

    @property
    def abandoned(self) -> _Name | None:
        """One call too many is the candidate's own doing, whatever else was under way."""
        is_excess = isinstance(self.ending, Outcome) and self.ending.status == "limit"
        return self.pending[0] if self.pending and not is_excess else None

    def end(self, ending: Outcome | BaseException | None) -> None:
        if not self.is_over:
            self.is_over, self.ending = True, ending
            self.changed.set()

    def explained(self, outcome: Outcome) -> Outcome:
        """With what the gateway refused, which the code may have kept to itself."""
        causes = "\n".join(dict.fromkeys(filter(None, self.refusals)))
        if causes and (outcome.status != "answered" or all(self.refusals)):
            return Outcome(status="refused", detail=causes, steps=outcome.steps)
        noted = [Step("the gateway refused", causes)] if causes else []
        return replace(outcome, steps=(*outcome.steps, *noted))
