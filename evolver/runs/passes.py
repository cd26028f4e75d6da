"""One pass over a run: check the models, search, validate, test, and keep the folder current."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from archive.activity import Activity, set_activity
from archive.errors import ArchiveError
from archive.events import Finished, Leg
from archive.history import History
from archive.usage import Usage
from evolver.engine.components import Components
from evolver.engine.final import FinalEvaluation
from evolver.engine.plan import Plan
from evolver.engine.progress import Notice, Phase, Pulse
from evolver.engine.sealed import measuring_seconds
from evolver.engine.search import Search
from evolver.engine.services import Services
from evolver.engine.view import RunView
from evolver.errors import BudgetExhausted, EvolverError, RunInterrupted, SeedRejected
from evolver.goals.commands import banned_by_now
from evolver.grading.checks import grading_warnings, require_function
from evolver.inspection.result import RunResult
from evolver.inspection.state import state_of
from evolver.models.routes import Redactor
from evolver.runs.forecast import headrooms, plan_for
from evolver.runs.publish import Files, publish
from evolver.runs.record import carry_on, retell
from evolver.text.terminal import one_line
from evolver.trials.problem import trial_roles

_PULSE_SECONDS = 0.5
_CAUSE_CHARS = 1000


class Pass:
    def __init__(
        self, services: Services, components: Components, new_leg: Leg | None = None
    ) -> None:
        """`new_leg` is recorded once the models have answered. Until then the run is as it was."""
        self._services = services
        self._components = components
        self._clock = services.clock
        self._new_leg = new_leg
        self._leg = new_leg or services.journal.events(Leg)[-1]
        self._search: Search | None = None
        self._files: Files | None = None
        self._phase: Phase = "start"

    async def to_end(self, folder: Path) -> RunResult:
        services = self._services
        files = self._files = Files(services.journal, services.problem, folder)
        self._announce(folder, files.history)
        if (finished := files.history.finished) and not self._new_leg:
            services.observe(finished)
        else:
            await self._with_pulse(self.proceed(), files)
        files.sync()
        self._search = None  # the report can then use its memory
        return publish(files.history, folder)

    @cached_property
    def _plan(self) -> Plan:
        services = self._services
        # Journalled, because a price may change between two passes.
        needs = services.journal.decide(
            f"headroom/{self._leg.number}",
            lambda: headrooms(services.problem, self._components, services.gateway),
        )
        plan = plan_for(self._leg, services.settings, services.problem, *map(Usage._make, needs))
        return replace(plan, measuring=partial(measuring_seconds, services))

    def _announce(self, folder: Path, history: History) -> None:
        generations, size = self._leg.generations, self._services.settings.search.population_size
        proposals = None if generations is None else generations * size
        retell(history, folder, proposals, self._services.observe)
        if grants := self._services.problem.grants:
            self._services.observe(Notice(f"Grants: {' '.join(grants)}"))
        if (lost := self._services.gateway.ledger.lost).calls:
            told = (
                f"{lost.calls} calls were never answered, and count at the most that they could "
                f"have cost: {lost.tokens:,} tokens. Raise a budget by that much to make up for it."
            )
            self._services.observe(Notice(told))

    async def proceed(self) -> Finished:
        """The run itself, with no file but the journal."""
        try:
            set_activity(self._services.journal, self._activity())
            await self._check_models()
            carry_on(self._services, self._new_leg)
            self._search = await Search.open(self._services, self._components, self._plan)
            self._enter("search")
            return await self._finish(await self._search.run(), self._search.view)
        except (RunInterrupted, BudgetExhausted):
            await self._drain(self._leg.budget_seconds)
            raise

    async def _check_models(self) -> None:
        roles = dict.fromkeys((*trial_roles(self._services.problem), *self._components.roles))
        try:
            async with self._clock.until(self._leg.budget_seconds):
                await self._check_grader()
                await self._services.check(roles)
        except (BudgetExhausted, TimeoutError):
            pass  # the search meets the same cap, and knows what to do about it

    async def _check_grader(self) -> None:
        services, problem = self._services, self._services.problem
        require_function(problem.grader)
        if not services.journal.trials.count():
            for warning in await grading_warnings(problem.grader, problem.splits.all):
                services.observe(Notice(f"Warning: {warning}."))

    async def _finish(self, stop_reason: str, view: RunView) -> Finished:
        services = self._services
        await self._drain(self._plan.search_seconds(view))
        banned = partial(banned_by_now, services.journal, view)
        final = FinalEvaluation(services, self._plan, self._clock, view, self._enter, banned)
        finished = await final.run(stop_reason)
        await self._drain(self._leg.budget_seconds)
        with services.journal.database.transaction():
            self._clock.save()
            services.journal.record(finished, self._clock.now())
            set_activity(services.journal, None)
        services.observe(finished)
        return finished

    async def _drain(self, deadline: float | None) -> None:
        """What has been sent will be billed, so wait for its reply and keep it."""
        await self._services.trials.abandon()
        with suppress(TimeoutError):
            async with self._clock.until(deadline):
                await self._services.gateway.drain()

    def _enter(self, phase: Phase) -> None:
        self._phase = phase
        self._pulse()

    async def _with_pulse(self, work: Coroutine[Any, Any, Any], files: Files) -> None:
        task = asyncio.create_task(work)
        try:
            while not (await asyncio.wait([task], timeout=_PULSE_SECONDS))[0]:
                self._clock.save()
                self._pulse()
            task.result()
        except BaseException as stop:
            with suppress(ArchiveError):  # a full disk must not hide the first error
                set_activity(self._services.journal, self._cut_short_by(stop))
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            with suppress(ArchiveError, EvolverError):
                files.sync()
            raise

    def _activity(self) -> Activity:
        gateway = self._services.gateway
        return Activity(phase=self._phase, lost=gateway.ledger.lost, outage=gateway.outage)

    def _cut_short_by(self, stop: BaseException) -> Activity:
        services = self._services
        if not isinstance(stop, Exception):
            return replace(self._activity(), ending="interrupted")
        # A resumed run keeps its seed and its models, so resuming cannot mend either.
        unstarted = self._phase == "start" and not services.journal.trials.count()
        return replace(
            self._activity(),
            ending="failed",
            cause=one_line(
                Redactor(services.settings.models).text(str(stop) or repr(stop)), _CAUSE_CHARS
            ),
            resumable=not (unstarted or isinstance(stop, SeedRejected)),
        )

    def _pulse(self) -> None:
        services, view, now = self._services, self._search and self._search.view, self._clock.now()
        left = None
        if self._phase == "search" and view and view.proposals:
            progress = self._plan.allowance(view, len(view.proposals)).progress
            if progress > 0.02:
                final = self._plan.final_seconds(view, *self._plan.final_tasks(view))
                left = view.seconds * (1 - progress) / progress + final / 2
        if (limit := self._leg.budget_seconds) is not None:
            left = max(0.0, min(limit - now, limit if left is None else left))
        set_activity(services.journal, self._activity())
        if self._files:
            self._files.sync()
            if self._phase != "start":
                self._files.republish(services.gateway.ledger.spent)
        pulse = Pulse(
            phase=self._phase,
            spent=services.gateway.ledger.spent,
            seconds=now,
            trials=services.trials.ended,
            seconds_left=left,
            state=state_of(services.journal).name,
        )
        services.observe(pulse)
