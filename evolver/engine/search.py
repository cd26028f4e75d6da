"""The one loop: propose, validate, evaluate, commit."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager, suppress

from archive.events import Event, Proposal
from evolver.engine.attempt import Pending, attempt, attempt_seed
from evolver.engine.clock import Clock
from evolver.engine.components import Components
from evolver.engine.generation import close_generation
from evolver.engine.plan import Overdrawn, Plan
from evolver.engine.services import Services
from evolver.engine.slot import Slot
from evolver.engine.state import State
from evolver.engine.steering import SteeringSlot
from evolver.engine.timeline import Timeline
from evolver.engine.view import RunView
from evolver.errors import BudgetExhausted


class Search:
    """Resume and replay run this same code again; the journal answers what was asked before."""

    def __init__(
        self, services: Services, components: Components, plans: Sequence[Plan], clock: Clock
    ):
        self._services = services
        self._components = components
        self._plans = plans
        self._clock = clock
        self._timeline = Timeline(components.lookahead)
        self._journalled = services.journal.count(Proposal)
        self._halt_name = f"halt/{plans[-1].leg.number}"
        self._halt: list[int | str] | None = services.journal.decision(self._halt_name)
        seed = services.journal.database.put_text(services.problem.seed)
        self._state = State(services, seed, components.objective)

    @property
    def view(self) -> RunView:
        return self._state.view

    async def run(self) -> str:
        """Search until something says stop, and return the reason."""
        in_flight: deque[asyncio.Task[Pending]] = deque()
        try:
            async with self._deadline():
                await self._commit(await attempt_seed(self._slot(0, self.view), self._components))
            reason = None
            while True:
                number = len(self.view.proposals) + len(in_flight)
                if not (reason and in_flight):  # after a no, ask again only once all have ended
                    reason = self._stop_reason(number)
                if not reason and (base := self._timeline.base(number)):
                    slot = self._slot(number, base)
                    in_flight.append(asyncio.create_task(attempt(slot, self._components)))
                elif in_flight:
                    async with self._deadline():  # in order, so timing cannot change the lineage
                        await self._commit(await in_flight[0])
                    in_flight.popleft()
                else:
                    return reason or ""
        except BudgetExhausted as stop:
            if isinstance(stop, Overdrawn):
                await self._wind_up(in_flight)
            return self._halted(self._plans[-1].tightest_cap(self._services.gateway.ledger.spent))
        except TimeoutError:
            if self._clock.now() < self._plans[-1].search_seconds(self.view) - 1:
                raise  # not our deadline
            return self._halted("budget_seconds")
        finally:
            for task in in_flight:
                task.cancel()
            await asyncio.gather(*in_flight, return_exceptions=True)
            await self._services.trials.abandon()

    async def _commit(self, pending: Pending) -> None:
        services, number = self._services, pending.slot.number
        seconds = services.journal.decide(f"clock/{number}", self._clock.now)
        before = self.view
        try:
            await self._state.commit(pending, seconds)
            await self._steer(pending.slot)
        except BaseException:
            self._state.view = before  # what the journal does not hold has not happened
            raise
        events: list[Event] = [self.view.proposals[-1], *self.view.notes[len(before.notes) :]]
        if number and number % services.settings.search.population_size == 0:
            generation = close_generation(self.view, self._components.selector, services)
            self._state.keep(generation.survivors)
            events.append(generation)
        with services.journal.database.transaction():
            for event in events:
                services.journal.record(event, seconds)
        ledger = services.gateway.ledger
        ledger.hold_back(self._plans[-1].protected(self.view, ledger.lost))
        self._timeline.publish(number, self.view)
        for event in events:
            services.observe(event)

    async def _steer(self, committed: Slot) -> None:
        self._state.forget_stop(before=self._plan(committed.number).leg.first_proposal)
        for index, controller in enumerate(self._components.steering):
            slot = SteeringSlot(
                committed.number,
                self.view,
                self._services,
                self._timeline,
                committed.allowance,
                self._components,
                purpose=f"steering {index}",
            )
            slot.clock = self._clock
            await self._state.steer(slot, await controller.steer(slot))

    def _slot(self, number: int, base: RunView) -> Slot:
        allowance = self._plan(number).allowance(self.view, number)
        return Slot(number, base, self._services, self._timeline, allowance, self._components)

    def _plan(self, number: int) -> Plan:
        return next(plan for plan in reversed(self._plans) if plan.leg.first_proposal <= number)

    def _stop_reason(self, number: int) -> str | None:
        view, plan = self.view, self._plan(number)
        if self._halt and number >= int(self._halt[0]):
            return str(self._halt[1])
        if view.stop and view.stop[0] >= plan.leg.first_proposal:
            return view.stop[1]
        reasons = (controller.stop_reason(view) for controller in self._components.controllers)
        reason = plan.limit_reached(view, number) or next(filter(None, reasons), None)
        if not reason and self._services.replay and number >= self._journalled:
            return "unfinished"
        return reason

    async def _wind_up(self, in_flight: Iterable[asyncio.Task[Pending]]) -> None:
        """Those under way go as far as they can with no commit, so that timing sets no bill."""
        self._timeline.close()
        with suppress(TimeoutError):
            async with self._deadline():
                await asyncio.gather(*in_flight, return_exceptions=True)

    def _deadline(self) -> AbstractAsyncContextManager[None]:
        fresh = len(self.view.proposals) >= self._journalled
        return self._clock.until(self._plans[-1].search_seconds(self.view) if fresh else None)

    def _halted(self, reason: str) -> str:
        """A cap ended the search before its plan did. The next pass must stop here too."""
        if not self.view.proposals:
            flag = "--" + reason.replace("_", "-")
            raise BudgetExhausted(f"{flag} is too small to score even the seed: raise it")
        self._services.journal.set_decision(self._halt_name, [len(self.view.proposals), reason])
        return reason
