"""Run a run's candidates and graders again on its journalled calls, and confirm its trials."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from archive.hashing import short
from archive.history import History
from archive.journal import Journal
from archive.trials import Trial
from evolver.engine.progress import Notice, Observer, ignore
from evolver.engine.services import Services
from evolver.errors import Diverged
from evolver.grading.checks import lacks_function
from evolver.inspection.result import RunResult, result_of
from evolver.models.entries import reply_of
from evolver.models.request import Reply, Request
from evolver.problems import load_problem
from evolver.runs import record
from evolver.runs.services import open_services
from evolver.runs.version import VERSION
from evolver.settings.merge import resolve
from evolver.trials import warm_start
from loaders.session import CODE_TIMEOUTS

_SHOWN = 5  # corrected grades


async def replay(folder: Path, observe: Observer = ignore) -> RunResult:
    """With no network, and nothing written. Raises `Diverged` at the first difference."""
    with Journal.reader(folder) as journal:
        record.started(journal)
        history, settings = History(journal), resolve({}, saved=journal.settings)
        problem = load_problem(settings, record.saved_inputs(journal))
        opening = open_services(settings, problem, journal, observe, stored=journal, replay=True)
        async with opening as services:
            record.confirm_unchanged(services)
            record.retell(history, folder, None, observe)
            if services.trials.noise.found:
                observe(Notice("This run's scores vary, so its measurements are not taken again."))
            upgraded = any(leg.version != VERSION for leg in history.legs)
            corrected = await _Replay(services, upgraded).corrections()
        if lacks_function(problem.grader):
            observe(Notice("The grader was a Python function, so only the answers were confirmed."))
        if corrected:
            told = (
                f"The grader has changed, and would now correct {len(corrected):,} of the grades:"
            )
            observe(Notice("\n  ".join([told, *corrected[:_SHOWN]])))
        if history.finished:
            observe(history.finished)
        return result_of(history, folder)


class _Replay:
    def __init__(self, services: Services, upgraded: bool) -> None:
        self._services = services
        self._upgraded = upgraded
        self._tasks = {task.digest: task for task in services.problem.splits.all}

    async def corrections(self) -> list[str]:
        services, found = self._services, []
        trials = iter([trial for _, _, trial in services.journal.trials.since()])
        width = services.problem.parallel_trials or services.settings.models.concurrency
        while batch := list(islice(trials, width)):
            for result in await asyncio.gather(*map(self._confirm, batch), return_exceptions=True):
                if isinstance(result, BaseException):
                    raise result
                found += [result] if result else []
        return found

    async def _confirm(self, trial: Trial) -> str | None:
        """How its grade has been corrected, if it has."""
        services, task = self._services, self._tasks[trial.task]
        what = f"the trial of {short(trial.candidate)} on task {task.task_id}"
        same_grader = trial.grading == services.identity.grading
        calls = _Recorded(services, trial)
        stored = outcome = services.trials.stored_answer(trial).outcome
        if services.problem.rerun and not (_was_timed(trial) or services.trials.noise.found):
            start = warm_start.of_trial(services.journal, trial.key)
            outcome, _ = await services.trials.answer(
                trial.candidate, task, trial.repeat, calls, start=start
            )
        if same_grader or services.problem.runtime != "evaluator":
            for name in ("status", "answer"):
                if (was := getattr(stored, name)) != (now := getattr(outcome, name)):
                    raise Diverged(f"{what} had the {name} {was!r:.200}, and now has {now!r:.200}")
        if lacks_function(services.problem.grader):
            return None
        meter = services.trials.graders_meter(trial.candidate, task, trial.repeat, calls)
        try:
            score = (await services.trials.grade(task, outcome, meter)).score
        except Diverged:
            if same_grader:
                raise
            return f"{what} had the score {trial.score}, and would now need a judge's call"
        change = f"{what} had the score {trial.score}, and now has {score}"
        if score != trial.score and same_grader and not self._upgraded:
            raise Diverged(change)
        return change if score != trial.score else None


class _Recorded:
    """A trial's own calls: by their keys or, where a release has reworded a request, in order."""

    def __init__(self, services: Services, trial: Trial) -> None:
        self._services = services
        self._unused = [key for key, _ in trial.bills]

    async def complete(self, request: Request) -> Reply:
        try:
            reply = await self._services.gateway.complete(request)
        except Diverged:
            if (found := next(self._alike(request), None)) is None:
                raise
            reply = found
        if reply.key in self._unused:
            self._unused.remove(reply.key)
        return reply

    def _alike(self, request: Request) -> Iterator[Reply]:
        log = self._services.journal.calls
        for call in (log.get(key) for key in self._unused if log.reply(key)):
            if call.role == request.role:
                yield reply_of(call.key, call.reply, call.finish, call.usage, call.received)


def _was_timed(trial: Trial) -> bool:
    """A timeout was the clock's decision, so not even a replay takes it again."""
    return trial.status == "timeout" or CODE_TIMEOUTS in trial.metrics
