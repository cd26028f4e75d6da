"""The one loop: propose, validate, evaluate, commit."""

from __future__ import annotations

import asyncio
from collections import deque
from contextlib import AbstractAsyncContextManager, suppress
from typing import NamedTuple, Self

from archive.events import Event
from evolver.engine.components import Components
from evolver.engine.generation import close_generation
from evolver.engine.interfaces import Child, Draft, Restores
from evolver.engine.plan import Overdrawn, Plan
from evolver.engine.recovery import recover, steering_slot
from evolver.engine.regrading import regrade
from evolver.engine.seed_check import require_working_seed
from evolver.engine.services import Services
from evolver.engine.state import State
from evolver.engine.step import Step
from evolver.engine.timeline import Timeline
from evolver.engine.view import RunView
from evolver.engine.workspace import Workspace
from evolver.errors import BudgetExhausted, SearchStopped


class _UnderWay(NamedTuple):
    slot: Workspace
    after: int  # the latest commit when it started
    child: asyncio.Task[Child]


class Search:
    """It goes on from the journal's last commit, and works out only what follows."""

    def __init__(
        self,
        services: Services,
        components: Components,
        plan: Plan,
        timeline: Timeline,
        state: State,
        last: Step,
    ) -> None:
        self._services = services
        self._components = components
        self._plan = plan
        self._timeline = timeline
        self._state = state
        # A new leg decides afresh what to start, as does a run whose lookahead has since shrunk.
        same_leg = len(state.view.proposals) > plan.leg.first_proposal
        self._last = last if same_leg and len(last.under_way) < components.lookahead else Step()
        self._under_way: deque[_UnderWay] = deque()
        self._refusal = self._last.refusal

    @classmethod
    async def open(cls, services: Services, components: Components, plan: Plan) -> Self:
        timeline = Timeline(components.lookahead)
        state, last = await recover(services, components, timeline)
        return cls(services, components, plan, timeline, state, last)

    @property
    def view(self) -> RunView:
        return self._state.view

    async def run(self) -> str:
        """Search until something says stop, and return the reason. That is decided once."""
        services, name = self._services, halt_name(self._plan.leg.number)
        try:
            if self.view.proposals and services.identity.has_new_grader:
                await regrade(services, self._components, self._plan, self._state)
                self._timeline.restart(len(self.view.proposals) - 1, self.view)
            if not (halt := services.journal.decision(name)):
                reason = await self._within_caps()
                halt = [len(self.view.proposals), reason]
                services.journal.set_decision(name, halt)
            return str(halt[1])
        finally:
            for proposal in self._under_way:
                proposal.child.cancel()
            await asyncio.gather(*(p.child for p in self._under_way), return_exceptions=True)
            await services.trials.abandon()

    async def _loop(self) -> str:
        for after in self._last.under_way:
            self._start(self._timeline.at(after))
        while True:
            number = len(self.view.proposals) + len(self._under_way)
            if not (self._refusal and self._under_way):  # after a no, ask again once all have ended
                self._refusal = self._stop_reason(number) if self.view.proposals else None
            if not self._refusal and self._base(number):
                self._start(self.view)
            elif self._under_way:
                async with self._deadline():  # in order, so timing cannot change the lineage
                    await self._commit(self._under_way[0].slot, await self._under_way[0].child)
                self._under_way.popleft()
            else:
                return self._refusal or ""

    async def _attempt(self, slot: Workspace) -> Child:
        components = self._components
        if slot.number == 0:
            draft = Draft(source=slot.problem.seed, parents=(), generator="seed")
        else:
            slot.parents = components.parents.pick(slot)
            draft = await components.generator.propose(slot, slot.parents)
        child = await components.contest.hold(slot, await slot.enter(draft))
        if slot.number == 0:
            require_working_seed(self._services, [ts[0] for ts in slot.measured.values()])
        return child

    def _base(self, number: int) -> RunView | None:
        if not number:
            return self.view
        if self._components.adapts:
            return self._timeline.base(number, self._plan.depth)
        return self._timeline.base(number)

    def _start(self, latest: RunView) -> None:
        number = len(self.view.proposals) + len(self._under_way)
        base, allowance = self._base(number), self._plan.allowance(latest, number)
        assert base, "a proposal starts only once its view is there"
        slot = Workspace(number, base, self._services, self._timeline, allowance, self._components)
        if allowance.reply_tokens:
            slot.meter.caps["architect"] = allowance.reply_tokens
        child = asyncio.create_task(self._attempt(slot))
        self._under_way.append(_UnderWay(slot, len(latest.proposals) - 1, child))

    async def _commit(self, slot: Workspace, child: Child) -> None:
        services, number, before = self._services, slot.number, self.view
        seconds = services.journal.decide(f"clock/{number}", services.clock.now)
        try:
            await self._state.commit(slot, child, seconds)
            objective_by = await self._steer(slot)
        except BaseException:
            self._state.undo()
            raise
        events: list[Event] = [self.view.proposals[-1], *self.view.notes[len(before.notes) :]]
        if number and number % services.settings.search.population_size == 0:
            generation = close_generation(self.view, self._components.selector, services)
            self._state.keep(generation.survivors)
            events.append(generation)
        step = self._state.step()
        step.fingerprint = child.fingerprint if self.view.proposals[-1].fate == "accepted" else None
        step.objective_by, step.refusal = objective_by, self._refusal
        step.under_way = [proposal.after for proposal in self._under_way][1:]
        with services.journal.database.transaction():
            position, *_ = [services.journal.record(event, seconds) for event in events]
            services.journal.add_step(position, vars(step))
        self._protect()
        self._timeline.publish(number, self.view)
        for event in events:
            services.observe(event)

    async def _steer(self, committed: Workspace) -> list[int] | None:
        """If the objective changed: the controllers that set it and cannot restore it."""
        services, components, setters = self._services, self._components, []
        for index, part in enumerate(components.steering):
            slot = steering_slot(services, components, self.view, index, committed.allowance)
            directive = await part.steer(slot)
            await self._state.steer(slot, directive)
            if directive and directive.objective:
                setters.append(index)
        asked = [i for i in setters if not isinstance(components.steering[i], Restores)]
        return asked if setters else None

    def _protect(self) -> None:
        ledger = self._services.gateway.ledger
        ledger.hold_back(self._plan.protected(self.view, ledger.lost))

    def _stop_reason(self, number: int) -> str | None:
        view = self.view
        if view.stop:
            return view.stop[1]
        reasons = (controller.stop_reason(view) for controller in self._components.controllers)
        return self._plan.limit_reached(view, number) or next(filter(None, reasons), None)

    async def _within_caps(self) -> str:
        """A cap may end the search before its plan does."""
        services = self._services
        try:
            if self.view.proposals:
                self._protect()
            return await self._loop()
        except SearchStopped as stop:
            reason = str(stop)
        except BudgetExhausted as stop:
            if isinstance(stop, Overdrawn):
                await self._wind_up()
            reason = self._plan.tightest_cap(services.gateway.ledger.spent)
        except TimeoutError:
            if services.clock.now() < self._plan.search_seconds(self.view) - 1:
                raise  # not our deadline
            reason = "budget_seconds"
        if not self.view.proposals:
            flag = "--" + reason.replace("_", "-")
            said = f"{flag} is too small to score even the seed: raise it"
            odd = services.gateway.ledger.odd_bill()
            raise BudgetExhausted(f"{said}. {odd}" if odd else said)
        return reason

    async def _wind_up(self) -> None:
        """Those under way go as far as they can with no commit, so that timing sets no bill."""
        self._timeline.close()
        with suppress(TimeoutError):
            async with self._deadline():
                await asyncio.gather(*(p.child for p in self._under_way), return_exceptions=True)

    def _deadline(self) -> AbstractAsyncContextManager[None]:
        return self._services.clock.until(self._plan.search_seconds(self.view))


def halt_name(leg: int) -> str:
    """The decision that holds where and why the search of that leg ended."""
    return f"halt/{leg}"
