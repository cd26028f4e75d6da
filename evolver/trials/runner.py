"""Run one candidate on one task, once."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, cast

from archive.hashing import digest
from archive.journal import Journal
from archive.trials import Evidence, Trial
from archive.usage import Usage, total
from evolver.errors import RunInterrupted
from evolver.grading.grade import Diagnosis, Grade
from evolver.models.meter import Meter
from evolver.models.request import Completer
from evolver.tasks.task import Task
from evolver.trials import warm_start
from evolver.trials.host import TrialHost
from evolver.trials.identity import Identity
from evolver.trials.noise import Noise
from evolver.trials.objective import QUOTED
from evolver.trials.problem import Problem
from evolver.trials.semaphore import PrioritySemaphore
from loaders.contract import Contract, Host, Job, Outcome, Status, Step

Runner = Callable[[Contract, Job, Host], Awaitable[Outcome]]  # here, or on another machine

_ATTEMPTS = 6  # at one trial, before the run stops


class WorkerLost(Exception):
    """A runner's machine gave no outcome. That says nothing about the candidate."""


class Answer(NamedTuple):
    """A trial before it is graded."""

    outcome: Outcome
    bills: Sequence[tuple[str, Usage]]


def _stood_in(outcome: Outcome) -> Outcome:
    """No candidate answers a task whose answer it holds."""
    why = Step("not counted", "The candidate quotes this task or its kin, so the seed answered it.")
    return replace(outcome, metrics={**outcome.metrics, QUOTED: 1}, steps=(why, *outcome.steps))


class Trials:
    """Answers from the journal where it can, and shares a trial that is under way."""

    def __init__(
        self,
        problem: Problem,
        journal: Journal,
        gateway: Completer,
        runner: Runner,
        *,
        identity: Identity,
        parallel: int,
        noise: Noise,
    ) -> None:
        self._problem = problem
        self._journal = journal
        self._gateway = gateway
        self._runner = runner
        self._identity = identity
        self._parallel = parallel
        self._semaphore = PrioritySemaphore(parallel)
        self._running: dict[str, asyncio.Task[Trial]] = {}
        self.source = lru_cache(maxsize=256)(journal.database.text)
        self.ended = 0
        self.noise = noise

    def key(self, sha: str, task: str, repeat: int = 0, start: str | None = None) -> str:
        """`start` is the answer for a warm start; by default the candidate's own."""
        if start := self._start_of(sha, task, start):
            task = digest(task, start)
        return self._identity.key(sha, task, repeat, self._identity.grading)

    async def run(
        self,
        sha: str,
        tasks: Iterable[Task],
        *,
        repeat: int = 0,
        priority: int = 0,
        starts: Mapping[str, str] | None = None,
    ) -> list[Trial]:
        """One trial for each task, in their order. The source must be in the journal."""
        starts = starts or {}
        begun = [self._begin(sha, t, repeat, priority, starts.get(t.digest)) for t in tasks]
        # Shielded, because other proposals may wait for the same trials.
        return [t if isinstance(t, Trial) else await asyncio.shield(t) for t in begun]

    def look_for_noise(self, again: Trial) -> None:
        if again.repeat and self._problem.may_vary:
            start = warm_start.of_trial(self._journal, again.key)
            self.noise.compare(again, self.key(again.candidate, again.task, start=start))

    async def abandon(self) -> None:
        """End the trials that are under way. Their answered calls stay in the journal."""
        running = list(self._running.values())
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    def _start_of(self, sha: str, task: str, given: str | None) -> str:
        if given is None and self._problem.warm_start:
            return warm_start.of_candidate(self._journal, sha, task)
        return given or ""

    def _begin(
        self, sha: str, task: Task, repeat: int, priority: int, start: str | None
    ) -> Trial | asyncio.Task[Trial]:
        start = self._start_of(sha, task.digest, start)
        key = self.key(sha, task.digest, repeat, start)
        if key in self._running:
            return self._running[key]
        if stored := self._journal.trials.get(key):
            return stored
        if start:
            warm_start.set_for_trial(self._journal, key, start)
        running = asyncio.create_task(self._settle(key, sha, task, repeat, priority, start))
        self._running[key] = running
        running.add_done_callback(lambda _: self._forget(key))
        return running

    def _forget(self, key: str) -> None:
        task = self._running.pop(key)
        if not task.cancelled():
            task.exception()  # its waiters may be gone

    async def _settle(
        self, key: str, sha: str, task: Task, repeat: int, priority: int, start: str
    ) -> Trial:
        self._semaphore.resize(1 if self.noise.needs_quiet else self._parallel)
        async with self._semaphore.turn(priority):
            began = time.monotonic()
            if earlier := self._answered_before(sha, task, repeat):
                began -= self._journal.trials.seconds(earlier.key)
                answer = self.stored_answer(earlier)
            else:
                answer = await self.answer(sha, task, repeat, self._gateway, priority, start)
            graders = self.graders_meter(sha, task, repeat, self._gateway, priority)
            trial, evidence = await self._graded(key, sha, task, repeat, answer, graders)
        self.ended += 1
        self._journal.trials.add(trial, evidence, time.monotonic() - began)
        return trial

    def _answered_before(self, sha: str, task: Task, repeat: int) -> Trial | None:
        """Under another grader. An evaluator's answer cannot be had apart from its score."""
        identity = self._identity
        if self._problem.runtime == "evaluator":
            return None
        others = (grading for grading in identity.earlier if grading != identity.grading)
        keys = (identity.key(sha, task.digest, repeat, grading) for grading in others)
        return next(filter(None, map(self._journal.trials.get, keys)), None)

    def stored_answer(self, trial: Trial) -> Answer:
        evidence = self._journal.trials.evidence(trial.key)
        answered = trial.status == "answered"
        outcome = Outcome(
            status=cast(Status, trial.status),
            answer=evidence.answer,
            detail="" if answered else evidence.feedback,
            metrics={n: v for n, v in trial.metrics.items() if n not in evidence.grade_metrics},
            steps=[Step(*step) for step in evidence.steps],
        )
        return Answer(outcome, trial.bills[: int(trial.metrics["calls"])])

    async def answer(
        self,
        sha: str,
        task: Task,
        repeat: int,
        gateway: Completer,
        priority: int = 0,
        start: str = "",
    ) -> Answer:
        scope = self._scope(sha, task, repeat)
        has_seen = self._problem.has_seen if task.digest in self._problem.train_tasks else None
        is_quoted = has_seen is not None and has_seen(self.source(sha), task)
        job = Job(
            source=self._problem.seed if is_quoted else self.source(sha),
            context=task.context,
            query=task.query,
            messages=task.messages,
            seed=int(scope[:15], 16),
            best_answer=start,
        )
        for _ in range(_ATTEMPTS):
            # A new meter numbers the calls from the start, so the journal answers the earlier ones.
            meter = Meter(gateway, scope, repeat=repeat, priority=priority)
            host = TrialHost(meter, self._problem.offer, task, self._journal, scope)
            try:
                outcome = await self._runner(self._problem.contract, job, host)
                outcome = _stood_in(outcome) if is_quoted else outcome
                return Answer(self._problem.upwards(outcome), meter.bills)
            except WorkerLost as loss:
                cause = str(loss)
        raise RunInterrupted(f"the cluster failed {_ATTEMPTS} times at one trial: {cause}")

    def graders_meter(
        self, sha: str, task: Task, repeat: int, gateway: Completer, priority: int = 0
    ) -> Meter:
        scope = f"{self._scope(sha, task, repeat)}/grade"
        return Meter(gateway, scope, repeat=repeat, priority=priority)

    async def grade(self, task: Task, outcome: Outcome, meter: Meter) -> Grade:
        if outcome.status != "answered":
            return Grade(0.0, outcome.detail)
        return await self._problem.grader.grade(task, outcome, meter)

    def _scope(self, sha: str, task: Task, repeat: int) -> str:
        """Of its random numbers and sampled calls, which a change of grader must not move."""
        return self._identity.key(sha, task.digest, repeat, "")

    async def _graded(
        self, key: str, sha: str, task: Task, repeat: int, answer: Answer, graders: Meter
    ) -> tuple[Trial, Evidence]:
        problem, outcome = self._problem, answer.outcome
        grade = await self.grade(task, outcome, graders)
        diagnosis = Diagnosis()
        if problem.analyst and task.digest in problem.train_tasks:
            diagnosis = await problem.analyst.examine(task, outcome, grade, graders)

        metrics = {**outcome.metrics, **grade.metrics, **diagnosis.metrics}
        metrics |= problem.contract.assess(outcome, grade.score)
        # Partial credit moves fitness alone, so it can only break ties in accuracy.
        metrics["fitness"] += 0.1 * (grade.metrics.get("partial", grade.score) - grade.score)
        usage = total(usage for _, usage in answer.bills)
        metrics |= {"score": grade.score, "tokens": usage.tokens, "calls": usage.calls}
        label = predicted = ""
        if problem.metric:
            label = task.label
            if outcome.status == "answered":
                predicted = await problem.metric.predicted(outcome.answer, task, grade.score)
        trial = Trial(
            key=key,
            candidate=sha,
            task=task.digest,
            repeat=repeat,
            status=outcome.status,
            graded=grade.graded,
            metrics={name: value for name, value in metrics.items() if math.isfinite(value)},
            failure_mode=diagnosis.mode,
            label=label,
            predicted=predicted,
            bills=(*answer.bills, *graders.bills),
            grading=self._identity.grading,
        )
        evidence = Evidence(
            answer=outcome.answer,
            feedback=grade.feedback,
            detail={**grade.detail, **diagnosis.detail},
            steps=[(step.title, step.text) for step in outcome.steps],
            grade_metrics=[*grade.metrics, *diagnosis.metrics],
        )
        return trial, evidence
