"""Score sources beside a run: its trials and replies are used, and its accounts left alone."""

from __future__ import annotations

import asyncio
import random
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from archive.calls import CallLog
from archive.journal import Journal
from archive.trials import Evidence, Trial, TrialLog
from archive.usage import Usage, total
from evolver.engine.progress import Observer
from evolver.engine.services import Services
from evolver.errors import BudgetExhausted
from evolver.goals import requirements
from evolver.goals.metrics import TrialMetrics
from evolver.inspection.run import Run
from evolver.inspection.scores import Values, values_of
from evolver.problems import load_problem
from evolver.runs import record
from evolver.runs.services import open_services
from evolver.settings.cluster import ClusterSettings
from evolver.settings.groups import Settings
from evolver.tasks.task import Task
from evolver.trials import warm_start
from evolver.trials.holdout import Rounds
from evolver.trials.measurements import shift_interval, typical
from evolver.trials.noise import NOISE, affordable_pairs, fresh_repeat
from evolver.trials.problem import trial_roles
from evolver.trials.statistics import Interval

FOLDER = "explain"  # in the run's; it holds the journal of what explaining has paid for
_MARGIN = 1.1  # on the cost of the dearer of seed and champion


class Scored(NamedTuple):
    values: Values
    answered: bool  # on any task
    breaches: int = 0  # of the run's hard requirements, over all tasks
    shortfall: Interval | None = None  # behind the champion, where the score varies


class Bench:
    """Every source meets the same tasks, of validation or else of train. Never of test."""

    def __init__(self, services: Services, run: Run) -> None:
        self.services = services
        self.split = "validation" if services.problem.splits.validation else "train"
        every = getattr(services.problem.splits, self.split)
        self.tasks: list[Task] = list({task.digest: task for task in every}.values())
        random.Random(0).shuffle(self.tasks)  # so that any first few are a fair sample
        self.cut: str | None = None  # why some source went unscored
        ends = map(run.history.journal.trials.of, (run.history.started.seed, run.history.best))
        means = (total(t.cost for t in own).times(1 / max(1, len(own))) for own in ends)
        self.trial_cost = max(means, key=lambda usage: usage.tokens)
        seconds = services.settings.budget.budget_seconds
        self.deadline = None if seconds is None else asyncio.get_running_loop().time() + seconds
        self._checked: asyncio.Task[None] | None = None
        self._asked = 0
        self._history = run.history
        self._required = requirements.read(services.settings)
        self._readings = TrialMetrics(services)

    def fit(self, sources: int, most: int | None) -> None:
        """Keep only as many tasks as the budget should buy for so many sources."""
        budget, need = self.services.settings.budget, self.trial_cost.times(sources * _MARGIN)
        spare = total(map(self.services.gateway.headroom, trial_roles(self.services.problem)))
        limits = [most or len(self.tasks)]
        if budget.budget_tokens is not None and need.tokens:
            limits.append((budget.budget_tokens - spare.tokens) // need.tokens)
        if budget.budget_usd is not None and need.usd:
            limits.append(int((budget.budget_usd - spare.usd) / need.usd))
        self.tasks = self.tasks[: max(1, min(limits))]

    async def score(self, source: str) -> Scored | None:
        """None if the budget does not reach. Sources that were asked for first are served first."""
        services, priority = self.services, self._asked
        self._asked += 1
        sha = services.journal.database.put_text(source)
        for task in self.tasks if services.problem.warm_start else ():  # as the champion did
            start = warm_start.of_candidate(self._history.journal, self._history.best, task.digest)
            warm_start.set_for_candidate(services.journal, sha, task.digest, start)
        keys = (services.trials.key(sha, task.digest) for task in self.tasks)
        try:
            async with asyncio.timeout_at(self.deadline):
                if not all(map(services.journal.trials.get, keys)):
                    await self._check()
                trials = await services.trials.run(sha, self.tasks, priority=priority)
                values, shortfall = values_of(trials, bounded=services.problem.bounded), None
                if services.trials.noise.found and None not in values.values():
                    values, shortfall = await self._beside_champion(sha, priority)
        except (BudgetExhausted, TimeoutError) as stop:
            self.cut = self.cut or str(stop) or "the time ran out: raise --budget-seconds"
            return None
        answered = any(trial.status == "answered" for trial in trials)
        metrics = self._readings.metrics
        breaches = sum(not r.holds(metrics(t), {}) for r in self._required for t in trials)
        return Scored(values, answered, breaches, shortfall)

    async def _beside_champion(self, sha: str, priority: int) -> tuple[Values, Interval | None]:
        """The champion's values, less how far it trails in pairs: the machine's pace drifts."""
        best = self._history.best
        self.services.journal.database.put_text(self._history.source(best))
        level, _ = await self._pairs(best, best, priority)
        own, champion = await self._pairs(sha, best, priority)
        if any(trial.status != "answered" for trials in own for trial in trials):
            return dict.fromkeys(task.digest for task in self.tasks), None
        typicals = (
            [typical([trial.score for trial in trials]) for trials in zip(*rounds, strict=True)]
            for rounds in (level, own, champion)
        )
        values: Values = {
            task.digest: base + (mine - theirs)
            for task, base, mine, theirs in zip(self.tasks, *typicals, strict=True)
        }
        sides = ([fmean(t.score for t in trials) for trials in side] for side in (own, champion))
        return values, shift_interval(next(sides), next(sides))

    async def _pairs(self, sha: str, other: str, priority: int) -> tuple[Rounds, Rounds]:
        """Rounds in which `other` failed are left out, unless that leaves none."""
        services, rng = self.services, random.Random(sha)
        seconds = (services.trials.noise.seconds or 0.0) * len(self.tasks)
        most = services.settings.program.measurements or affordable_pairs(seconds) // 2
        rounds = []
        for number in range(most):
            repeat = fresh_repeat("explain", sha, number)
            found = {
                who: await services.trials.run(who, self.tasks, repeat=repeat, priority=priority)
                for who in rng.sample([sha, other], 2)
            }
            rounds.append((found[sha], found[other]))
        sound = [pair for pair in rounds if all(t.status == "answered" for t in pair[1])] or rounds
        return [own for own, _ in sound], [theirs for _, theirs in sound]

    async def score_all(self, sources: Sequence[str]) -> list[Scored | None]:
        running = [asyncio.create_task(self.score(source)) for source in sources]
        try:
            return await asyncio.gather(*running)
        finally:
            for task in running:
                task.cancel()

    async def settle(self) -> Usage:
        """Wait for the replies that will be billed, and return all that explaining has cost."""
        await self.services.trials.abandon()
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self.deadline):
                await self.services.gateway.drain()
        return self.services.journal.calls.charged()

    async def _check(self) -> None:
        """Only once there is work to do, since a check is a paid call."""
        roles = trial_roles(self.services.problem)
        self._checked = self._checked or asyncio.create_task(self.services.check(roles))
        await asyncio.shield(self._checked)


@asynccontextmanager
async def open_bench(run: Run, settings: Settings, observe: Observer) -> AsyncIterator[Bench]:
    original = run.history.journal
    # Its own copy of the tasks is what the run saw, whatever became of their file.
    settings = replace(settings, tasks=replace(settings.tasks, tasks=None))
    settings = replace(settings, cluster=ClusterSettings())  # the run's may be long gone
    problem = load_problem(settings, record.saved_inputs(original))
    with Journal.writer(run.folder / FOLDER, create=True) as journal:
        journal.calls, journal.trials = _Calls(journal, original), _Trials(journal, original)
        journal.set_decision(NOISE, original.decision(NOISE))
        async with open_services(settings, problem, journal, observe, stored=original) as services:
            record.confirm_unchanged(services)
            services.gateway.require_prices(trial_roles(problem))
            yield Bench(services, run)


class _Calls(CallLog):
    """A request that the run has made gets the run's reply: free, and with no new noise."""

    def __init__(self, own: Journal, original: Journal) -> None:
        super().__init__(own.database)
        self._original = original.calls

    def reply(self, key: str) -> tuple[str, str, Usage] | None:
        return super().reply(key) or self._original.reply(key)

    def received(self, key: str) -> dict[str, Any] | None:
        return super().received(key) if super().reply(key) else self._original.received(key)


class _Trials(TrialLog):
    def __init__(self, own: Journal, original: Journal) -> None:
        super().__init__(own.database, own.gradings)
        self._original = original.trials

    def get(self, key: str) -> Trial | None:
        return super().get(key) or self._original.get(key)

    def evidence(self, key: str) -> Evidence:
        return super().evidence(key) if super().get(key) else self._original.evidence(key)

    def seconds(self, key: str) -> float:
        return super().seconds(key) if super().get(key) else self._original.seconds(key)
