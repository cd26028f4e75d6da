"""Run one candidate on one task, once."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from archive.hashing import digest, short
from archive.journal import Journal
from archive.trials import Evidence, Trial
from evolver.errors import Diverged, RunInterrupted
from evolver.grading.grade import Diagnosis, Grade
from evolver.models.meter import Meter
from evolver.models.request import Completer
from evolver.tasks.task import Task
from evolver.trials.problem import Problem
from evolver.trials.semaphore import PrioritySemaphore
from loaders.contract import Ask, CallRefused, Contract, Job, Message, Outcome
from loaders.session import CODE_TIMEOUTS

Runner = Callable[[Contract, Job, Ask], Awaitable[Outcome]]  # here, or on another machine

_ATTEMPTS = 6  # at one trial, before the run stops


class WorkerLost(Exception):
    """A runner's machine gave no outcome. That says nothing about the candidate."""


def worker_ask(meter: Meter) -> Ask:
    """How a candidate reaches the worker model."""

    async def ask(messages: Sequence[Message], temperature: float = 0.0) -> str:
        reply = await meter.ask("worker", messages, temperature)
        if reply.finish == "overflow":
            raise CallRefused(f"the request is too long for the model: {reply.text}")
        if reply.finish == "refused":
            raise CallRefused(f"the model refused the request: {reply.text}")
        return reply.text

    return ask


def _was_timed(trial: Trial) -> bool:
    """A timeout was the clock's decision, so not even a replay takes it again."""
    return trial.status == "timeout" or CODE_TIMEOUTS in trial.metrics


class Trials:
    """Answers from the journal where it can, and shares a trial that is under way."""

    def __init__(
        self,
        problem: Problem,
        journal: Journal,
        gateway: Completer,
        runner: Runner,
        *,
        identity: Mapping[str, object],
        parallel: int,
        replay: bool = False,
    ) -> None:
        self._problem = problem
        self._journal = journal
        self._gateway = gateway
        self._runner = runner
        self._identity = digest(identity)
        self._semaphore = PrioritySemaphore(parallel)
        self._replay = replay
        self._confirmed: set[str] = set()
        self._running: dict[str, asyncio.Task[Trial]] = {}
        self.source = lru_cache(maxsize=256)(journal.database.text)
        self.ended = 0

    def key(self, sha: str, task_digest: str, repeat: int = 0) -> str:
        return digest(sha, task_digest, self._identity, repeat)

    async def run(
        self, sha: str, tasks: Iterable[Task], *, repeat: int = 0, priority: int = 0
    ) -> list[Trial]:
        """One trial for each task, in their order. The source must be in the journal."""
        started = [self._start(sha, task, repeat, priority) for task in tasks]
        # Shielded, because other proposals may wait for the same trials.
        return [t if isinstance(t, Trial) else await asyncio.shield(t) for t in started]

    async def abandon(self) -> None:
        """End the trials that are under way. Their answered calls stay in the journal."""
        running = list(self._running.values())
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    def _start(
        self, sha: str, task: Task, repeat: int, priority: int
    ) -> Trial | asyncio.Task[Trial]:
        key = self.key(sha, task.digest, repeat)
        if key in self._running:
            return self._running[key]
        stored = self._journal.trials.get(key)
        again = self._replay and self._problem.rerun
        if stored and (not again or key in self._confirmed or _was_timed(stored)):
            return stored
        running = asyncio.create_task(self._settle(key, sha, task, repeat, priority, stored))
        self._running[key] = running
        running.add_done_callback(lambda _: self._forget(key))
        return running

    def _forget(self, key: str) -> None:
        task = self._running.pop(key)
        if not task.cancelled():
            task.exception()  # its waiters may be gone

    async def _settle(
        self, key: str, sha: str, task: Task, repeat: int, priority: int, stored: Trial | None
    ) -> Trial:
        what = f"the trial of {short(sha)} on task {task.task_id}"
        if self._replay and stored is None:
            raise Diverged(f"{what} is not in the journal")
        async with self._semaphore.turn(priority):
            began = time.monotonic()
            trial, evidence = await self._perform(key, sha, task, repeat, priority)
        self.ended += 1
        if stored is None:
            self._journal.trials.add(trial, evidence, time.monotonic() - began)
            return trial
        before = (stored.status, self._journal.trials.evidence(key).answer, stored.score)
        after = (trial.status, evidence.answer, trial.score)
        for name, was, now in zip(("status", "answer", "score"), before, after, strict=True):
            if was != now:
                raise Diverged(f"{what} had the {name} {was!r:.200}, and now has {now!r:.200}")
        self._confirmed.add(key)
        return stored

    async def _outcome(
        self, job: Job, key: str, repeat: int, priority: int
    ) -> tuple[Outcome, Meter]:
        for _ in range(_ATTEMPTS):
            # A new meter numbers the calls from the start, so the journal answers the earlier ones.
            meter = Meter(self._gateway, key, repeat=repeat, priority=priority)
            try:
                return await self._runner(self._problem.contract, job, worker_ask(meter)), meter
            except WorkerLost as loss:
                cause = str(loss)
        raise RunInterrupted(f"the cluster failed {_ATTEMPTS} times at one trial: {cause}")

    async def _perform(
        self, key: str, sha: str, task: Task, repeat: int, priority: int
    ) -> tuple[Trial, Evidence]:
        problem = self._problem
        graders = Meter(self._gateway, f"{key}/grade", repeat=repeat, priority=priority)
        job = Job(
            source=self.source(sha),
            context=task.context,
            query=task.query,
            messages=task.messages,
            seed=int(key[:15], 16),
        )
        outcome, own = await self._outcome(job, key, repeat, priority)
        grade = Grade(0.0, outcome.detail)
        if outcome.status == "answered":
            grade = await problem.grader.grade(task, outcome, graders)
        diagnosis = Diagnosis()
        if problem.analyst and task.digest in problem.train_tasks:
            diagnosis = await problem.analyst.examine(task, outcome, grade, graders)

        metrics = {**outcome.metrics, **grade.metrics, **diagnosis.metrics}
        metrics |= problem.contract.assess(outcome, grade.score)
        # Partial credit moves fitness alone, so it can only break ties in accuracy.
        metrics["fitness"] += 0.1 * (grade.metrics.get("partial", grade.score) - grade.score)
        usage = own.usage
        metrics |= {"score": grade.score, "tokens": usage.tokens, "calls": usage.calls}
        trial = Trial(
            key=key,
            candidate=sha,
            task=task.digest,
            repeat=repeat,
            status=outcome.status,
            graded=grade.graded,
            metrics={name: value for name, value in metrics.items() if math.isfinite(value)},
            failure_mode=diagnosis.mode,
            bills=(*own.bills, *graders.bills),
        )
        evidence = Evidence(
            answer=outcome.answer,
            feedback=grade.feedback,
            detail={**grade.detail, **diagnosis.detail},
            steps=[(step.title, step.text) for step in outcome.steps],
        )
        return trial, evidence
