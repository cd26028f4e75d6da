"""The engine's side of a `Slot`: what one proposal has gathered while it is under way."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from archive.calls import Call
from archive.events import Fault
from archive.hashing import sha256
from archive.trials import Trial
from archive.usage import Usage, total
from evolver.engine.components import Components
from evolver.engine.plan import Allowance
from evolver.engine.progress import Notice
from evolver.engine.services import Services
from evolver.engine.timeline import Timeline
from evolver.engine.values import Advice, Case, Child, Draft, Parents
from evolver.engine.view import RunView
from evolver.models.meter import Meter
from evolver.tasks.task import Task
from evolver.trials import warm_start
from evolver.trials.objective import Mark, mark_repeats
from loaders.contract import Checked, Rejection

T = TypeVar("T")


class Workspace:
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
        self.generation = -(-number // services.settings.search.population_size)
        self.lookahead = components.lookahead
        self.view = view
        self.temperature = view.temperature
        self.settings = services.settings
        self.problem = services.problem.sealed
        self.allowance = allowance
        self.parents = Parents(())
        self.advised = Advice()
        self.draft: Draft | None = None
        self.measured: dict[tuple[str, str], list[Trial]] = {}
        self._name = f"{self.settings.run.seed}/{purpose}/{number}"
        self.meter = Meter(services.gateway, self._name, priority=number)
        self._services = services
        self._components = components
        self._timeline = timeline
        self._rival: str | None = None
        self._checked: dict[str, Checked] = {}
        self._unmarked: list[Trial] = []
        self._starts: dict[tuple[str, str], str] = {}

    @property
    def rival(self) -> str:
        return self._rival or self._components.contest.rival(self.view, self.parents)

    @property
    def noise(self) -> float | None:
        return self._services.trials.noise.seconds

    def narrowed(self, *, view: RunView | None = None, rival: str | None = None) -> Workspace:
        inner = copy(self)  # shallow, so that what it measures and spends is ours
        inner.view, inner._rival = view or self.view, rival or self._rival
        return inner

    async def advice(self, parents: Parents) -> Advice:
        for advisor in self._components.advisors:
            old, new = self.advised, await advisor.advise(self, parents)
            self.advised = Advice(
                (*old.sections, *new.sections), {**old.notes, **new.notes}, new.model or old.model
            )
        return self.advised

    def rng(self, name: str) -> random.Random:
        return random.Random(f"{self._name}/{name}")

    def shared_rng(self, name: str) -> random.Random:
        return random.Random(f"{self.settings.run.seed}/{name}")

    def decide(self, name: str, choose: Callable[[], T]) -> T:
        return self.shared_decide(f"{self._name}/{name}", choose)

    def shared_decide(self, name: str, choose: Callable[[], T]) -> T:
        return self._services.journal.decide(name, choose)

    def notify(self, text: str) -> None:
        self._services.observe(Notice(text))

    def source(self, sha: str) -> str:
        return self._services.trials.source(sha)

    async def catch_up(self, lag: int) -> None:
        number = self.number - max(1, lag)
        if number >= len(self.view.proposals):
            self.view = await self._timeline.after(number)

    async def validate(self, source: str) -> Checked:
        if source not in self._checked:
            checked = await asyncio.to_thread(self.problem.contract.validate, source)
            if self.problem.trial_run and not (checked.rejection or self.twin(checked.source)):
                checked = replace(checked, rejection=await self._trial_run(checked.source))
            self._checked[source] = checked
            if not checked.rejection:
                self._checked[checked.source] = checked
        return self._checked[source]

    async def _trial_run(self, source: str) -> Rejection | None:
        """On a task that the champion gets through, so that a failure is the child's own."""
        journal, tasks = self._services.journal, self.problem.train_tasks
        marks = self.view.marks.get(self.view.champion, {})
        passed = (digest for digest, mark in marks.items() if mark.value is not None)
        task = tasks[min(passed, default=next(iter(tasks)))]
        [trial] = await self._run(journal.database.put_text(source), [task], 0)
        self._unmarked.append(trial)
        if trial.status == "answered":
            return None
        return Rejection("run", None, journal.trials.evidence(trial.key).feedback or trial.status)

    async def _run(self, sha: str, tasks: Sequence[Task], repeat: int) -> list[Trial]:
        starts = {task.digest: self._start(sha, task) for task in tasks if self.problem.warm_start}
        trials = self._services.trials
        return await trials.run(sha, tasks, repeat=repeat, priority=self.number, starts=starts)

    def _start(self, sha: str, task: Task) -> str:
        """A candidate keeps the start that it was committed with. A child gets the champion's."""
        journal, view = self._services.journal, self.view
        if sha in view.candidates:
            return warm_start.of_candidate(journal, sha, task.digest)
        best = view.marks.get(view.champion, {}).get(task.digest)
        answer = journal.trials.evidence(best.trial).answer if best else ""
        return self._starts.setdefault((sha, task.digest), answer)  # since the view may move on

    async def enter(self, draft: Draft) -> Child:
        self.draft = draft = await self._validated(draft) if self.number else draft
        if draft.source is None:
            return Child(draft=draft)
        sha = self._services.journal.database.put_text(draft.source)
        if draft.fault:
            return Child(draft=draft, sha=sha)
        fingerprint = self.problem.contract.fingerprint(draft.source)
        flags = (*self.problem.flags(draft.source), *draft.flags)
        return Child(draft=draft, sha=sha, fingerprint=fingerprint, flags=flags)

    async def _validated(self, draft: Draft) -> Draft:
        """No generator is trusted to have run the chain."""
        if draft.fault:
            return draft
        if draft.source is None:
            return replace(draft, fault=Fault("reply", None, "the generator gave no source"))
        checked = await self.validate(draft.source)
        if found := checked.rejection:
            return replace(draft, fault=Fault(found.stage, found.line, found.message))
        return replace(draft, source=checked.source)

    def twin(self, source: str) -> str | None:
        return self.view.twin(sha256(source), self.problem.contract.fingerprint(source))

    async def measure(self, sha: str, tasks: Sequence[Task]) -> list[Mark]:
        known, repeats = self.view.marks.get(sha, {}), self.view.repeats
        wanted = {
            task.digest: self.problem.train_tasks[task.digest]  # any other split is sealed
            for task in tasks
            if task.digest not in known or known[task.digest].repeats < repeats.get(task.digest, 1)
        }
        by_task: dict[str, list[Trial]] = {digest: [] for digest in wanted}
        for repeat in range(max((repeats.get(digest, 1) for digest in wanted), default=0)):
            due = [task for digest, task in wanted.items() if repeat < repeats.get(digest, 1)]
            for trial in await self._run(sha, due, repeat):
                by_task[trial.task].append(trial)
        fresh = {}
        for digest, trials in by_task.items():
            self.measured[sha, digest] = trials
            fresh[digest] = await mark_repeats(self.view.objective, trials)
        return [fresh.get(task.digest) or known[task.digest] for task in tasks]

    async def remeasure(self, shas: Sequence[str], task: Task, repeat: int) -> list[Mark]:
        tasks = [self.problem.train_tasks[task.digest]]
        started = (self._run(sha, tasks, repeat) for sha in shas)
        trials = [trial for [trial] in await asyncio.gather(*started)]
        self._unmarked += trials
        for trial in trials:
            self._services.trials.look_for_noise(trial)
        return [await self.view.objective.mark(trial) for trial in trials]

    def trial(self, key: str) -> Trial:
        trial = self._services.journal.trials.get(key)
        if trial is None or trial.task not in self.problem.train_tasks:
            raise KeyError(f"no trial on the train split has the key {key}")
        return trial

    def calls(self, trial: Trial) -> list[Call]:
        calls = (self._services.journal.calls.get(key) for key, _ in self.trial(trial.key).bills)
        return [call for call in calls if call.role == "worker"]

    def case(self, task_digest: str, mark: Mark) -> Case:
        log, trial = self._services.journal.trials, self.trial(mark.trial)
        task = self.problem.train_tasks[task_digest]
        return Case(task, trial, log.evidence(trial.key), log.seconds(trial.key))

    def failures(self, sha: str, count: int) -> list[Case]:
        marks = self.view.marks.get(sha, {})
        failed = [task for task, mark in marks.items() if mark.falls_short(self.problem.bounded)]
        chosen = self.rng(f"failures/{sha}").sample(failed, min(count, len(failed)))
        return [self.case(digest, marks[digest]) for digest in chosen]

    def affords(self, sha: str, tasks: int) -> bool:
        own = [t.cost for (who, _), trials in self.measured.items() if who == sha for t in trials]
        costs = self.view.trial_costs
        each = total(own).times(1 / len(own)) if own else costs.get(self.view.champion, Usage())
        so_far = total(self.bills().values())
        return self.allowance.covers(so_far.plus(each.times(tasks)))

    def bills(self) -> dict[str, Usage]:
        trials = chain(*self.measured.values(), self._unmarked)
        return dict([*self.meter.bills, *(bill for trial in trials for bill in trial.bills)])
