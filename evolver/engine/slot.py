"""One proposal's window on the run: all that a component may read, and may ask for."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from archive.trials import Evidence, Trial
from archive.usage import Usage, total
from evolver.engine.interfaces import Advice, KeepsLines, Parents
from evolver.engine.plan import Allowance
from evolver.engine.services import Services
from evolver.engine.timeline import Timeline
from evolver.engine.view import RunView
from evolver.models.meter import Meter
from evolver.tasks.task import Task
from evolver.trials.objective import Mark, mark_repeats
from loaders.contract import Checked

if TYPE_CHECKING:
    from evolver.engine.components import Components

T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    """A train task, and how a candidate did on it."""

    task: Task
    trial: Trial
    evidence: Evidence


class Slot:
    def __init__(
        self,
        number: int,
        view: RunView,
        services: Services,
        timeline: Timeline,
        allowance: Allowance,
        components: Components,
        *,
        purpose: str = "proposal",
    ) -> None:
        self.number = number
        self.view = view
        self.temperature = view.temperature
        self.services = services
        self.problem = services.problem
        self.allowance = allowance
        self.parents = Parents(())
        self.advised = Advice()
        self.rematch = False  # true once a winner has to meet a newer champion
        self.for_title = False  # true once the new best of a line has to meet the champion
        self.lookahead = components.lookahead
        self._components = components
        self._timeline = timeline
        self._name = f"{services.settings.run.seed}/{purpose}/{number}"
        self.meter = Meter(services.gateway, self._name, priority=number)
        self.measured: dict[tuple[str, str], list[Trial]] = {}  # by candidate and task
        self._checked: dict[str, Checked] = {}

    @cached_property
    def generation(self) -> int:
        return -(-self.number // self.services.settings.search.population_size)

    @property
    def rival(self) -> str:
        """Whom a child has to beat: the champion, unless the parent picker keeps several lines."""
        picker = self._components.parents
        if isinstance(picker, KeepsLines) and self.parents.shas and not self.for_title:
            return picker.rival(self.view, self.parents)
        return self.view.champion

    async def advice(self, parents: Parents) -> Advice:
        """That of all the run's advisors, in turn. Each sees the earlier ones' in `advised`."""
        for advisor in self._components.advisors:
            old, new = self.advised, await advisor.advise(self, parents)
            self.advised = Advice(
                (*old.sections, *new.sections), {**old.notes, **new.notes}, new.model or old.model
            )
        return self.advised

    def rng(self, name: str) -> random.Random:
        """This slot's own stream of that name, from its start."""
        return random.Random(f"{self._name}/{name}")

    def shared_rng(self, name: str) -> random.Random:
        """A stream that is the same for every slot of the run."""
        return random.Random(f"{self.services.settings.run.seed}/{name}")

    def decide(self, name: str, choose: Callable[[], T]) -> T:
        """Journal what the clock, a person or an outside store says. It must be JSON data."""
        return self.services.journal.decide(f"{self._name}/{name}", choose)

    def source(self, sha: str) -> str:
        return self.services.trials.source(sha)

    async def catch_up(self, lag: int) -> None:
        """Wait for the commit `lag` proposals before this one, and move `view` on to it."""
        number = self.number - max(1, lag)
        if number >= len(self.view.proposals):
            self.view = await self._timeline.after(number)

    async def validate(self, source: str) -> Checked:
        """The validation chain. Asking again for a source, mended or not, is free."""
        if source not in self._checked:
            checked = await asyncio.to_thread(self.problem.contract.validate, source)
            self._checked[source] = checked
            if not checked.rejection:
                self._checked[checked.source] = checked
        return self._checked[source]

    def twin(self, source: str) -> str | None:
        """The candidate that valid `source` would duplicate."""
        return self.view.fingerprints.get(self.problem.contract.fingerprint(source))

    async def measure(self, sha: str, tasks: Sequence[Task]) -> list[Mark]:
        """Marks on train tasks, in their order. What was run before is not run again."""
        known, repeats = self.view.marks.get(sha, {}), self.view.repeats
        wanted = {
            task.digest: self.problem.train_tasks[task.digest]  # any other split is sealed
            for task in tasks
            if task.digest not in known or known[task.digest].repeats < repeats.get(task.digest, 1)
        }
        by_task: dict[str, list[Trial]] = {digest: [] for digest in wanted}
        for repeat in range(max((repeats.get(digest, 1) for digest in wanted), default=0)):
            due = [task for digest, task in wanted.items() if repeat < repeats.get(digest, 1)]
            for trial in await self.services.trials.run(
                sha, due, repeat=repeat, priority=self.number
            ):
                by_task[trial.task].append(trial)
        fresh = {}
        for digest, trials in by_task.items():
            self.measured[sha, digest] = trials
            fresh[digest] = await mark_repeats(self.view.objective, trials)
        return [fresh.get(task.digest) or known[task.digest] for task in tasks]

    def case(self, task_digest: str, mark: Mark) -> Case:
        log = self.services.journal.trials
        trial = log.get(mark.trial)
        assert trial, "a mark comes from a stored trial"
        return Case(self.problem.train_tasks[task_digest], trial, log.evidence(mark.trial))

    def failures(self, sha: str, count: int) -> list[Case]:
        """A sample of what `sha` got wrong; where scores have no ceiling, of all that it did."""
        marks = self.view.marks.get(sha, {})
        failed = [
            digest
            for digest, mark in marks.items()
            if not (self.problem.bounded and mark.feasible and (mark.value or 0.0) >= 1)
        ]
        chosen = self.rng(f"failures/{sha}").sample(failed, min(count, len(failed)))
        return [self.case(digest, marks[digest]) for digest in chosen]

    def affords(self, sha: str, tasks: int) -> bool:
        """Whether the search's budget has room for `sha` on so many more tasks."""
        own = [t.cost for (who, _), trials in self.measured.items() if who == sha for t in trials]
        costs = self.view.trial_costs
        each = total(own).times(1 / len(own)) if own else costs.get(self.view.champion, Usage())
        so_far = total(self.bills().values())
        return self.allowance.covers(so_far.plus(each.times(tasks)))

    def bills(self) -> dict[str, Usage]:
        """Every call that this slot needed, by key."""
        trials = (trial for trials in self.measured.values() for trial in trials)
        return dict([*self.meter.bills, *(bill for trial in trials for bill in trial.bills)])
