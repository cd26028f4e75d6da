"""A scorer at work: batched, journalled, and probed before it is trusted."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from archive.hashing import digest
from archive.trials import Trial
from evolver.engine.services import Services
from evolver.engine.view import RunView
from evolver.goals.documents import GoalPlan
from evolver.goals.metrics import TrialMetrics, Values
from loaders import scorer
from loaders.scorer import Measures
from sandbox import Limits

Case = Mapping[str, Any]
Cases = dict[str, Callable[[], Case]]  # by key, and lazy, since a context may be long

_RIGHT = "a right answer"
_FULL_MARKS = 0.95
_PROBED_TASKS = 3
_GRADES = ("score", "fitness", "partial")


class Scorer:
    """Valid source. Every result is journalled, so a slow or a random scorer replays too."""

    def __init__(
        self,
        source: str,
        names: Sequence[str],
        seed: Values,
        readings: TrialMetrics,
        services: Services,
    ) -> None:
        self.source = source
        self.seed = seed  # its mean metrics
        self._names = sorted(names)
        self._readings = readings
        self._services = services
        self._prefix = f"scorer/{digest(source, self._names, seed)[:16]}"
        self._results: dict[str, Measures | str] = {}
        self._busy = asyncio.Lock()

    async def measure(self, trial: Trial) -> Measures | str:
        """The measures of an answered trial, or what went wrong."""
        if self._known(trial.key) is None:
            # The candidate's other trials will be asked for next, so they share the child.
            train = self._services.problem.train_tasks
            stored = self._services.journal.trials.of(trial.candidate)
            alike = [t for t in stored if (t.task in train) == (trial.task in train)]
            await self._run(self._cases([trial, *alike]))
        return self._results[trial.key]

    async def fault(self, plan: GoalPlan, view: RunView) -> str | None:
        """Why it must not rank this run, if there is a reason."""
        readings = self._readings
        seen = [trial for sha in view.marks for trial in readings.trials(view, sha)]
        worst = sorted(seen, key=lambda trial: (trial.status != "answered", trial.score))
        probes = [
            (what, digest(case), case)
            for trial in worst[:_PROBED_TASKS]
            for what, case in _probes(readings.case(trial), self._services.problem.bounded)
        ]
        cases: Cases = {key: partial(dict, case) for _, key, case in probes}
        cases |= self._cases(seen)
        labels = {key: what for what, key, _ in probes}
        values = set()
        for key in cases:
            if self._known(key) is None:
                await self._run(cases)
            result, what = self._results[key], labels.get(key, "a stored trial")
            if isinstance(result, str):
                return f"it fails on {what}: {result}"
            value = plan.blend(result)
            if value >= _FULL_MARKS and key in labels and what != _RIGHT:
                return f"it gives {value:.2f} of 1 to {what}"
            values.add(value)
        if len(values) == 1:
            return "it gives the same mark to every answer, right, wrong or empty"
        return None

    def _cases(self, trials: Sequence[Trial]) -> Cases:
        return {t.key: partial(self._readings.case, t) for t in trials if t.status == "answered"}

    def _known(self, key: str) -> Measures | str | None:
        if key not in self._results:
            stored = self._services.journal.decision(f"{self._prefix}/{key}")
            if stored is not None:
                self._results[key] = stored
        return self._results.get(key)

    async def _run(self, cases: Cases) -> None:
        """Settle the first case that is open, and as many more as one child gets through."""
        services, box = self._services, self._services.settings.sandbox
        async with self._busy:
            if not (keys := [key for key in cases if self._known(key) is None]):
                return
            results = await scorer.run(
                self.source,
                self._names,
                ({**cases[key](), "seed": self.seed} for key in keys),
                services.sandbox,
                Limits(wall_seconds=box.sandbox_timeout, memory_mb=box.memory_mb),
            )
            with services.journal.database.transaction():
                for key, result in zip(keys, results, strict=False):
                    services.journal.set_decision(f"{self._prefix}/{key}", result)
                    self._results[key] = result


def _probes(real: Case, bounded: bool) -> list[tuple[str, Case]]:
    """Worthless answers, graded as wrong, at the real cost and at none; and a good answer."""
    metrics = real["metrics"]
    score = metrics.get("score", 0.0)
    step = abs(score) or 1.0
    low, high = (0.0, 1.0) if bounded else (score - step, score + step)

    def case(answer: str, grade: float, **cost: float) -> Case:
        grades = {name: grade for name in _GRADES if name in metrics or name == "score"}
        changed = {**metrics, **grades, **cost, "answer_chars": len(answer)}
        return {**real, "answer": answer, "metrics": changed}

    copies = dict.fromkeys((real["context"], real["query"], f"{real['context']}\n{real['query']}"))
    worthless = [("an empty answer", ""), *(("a copy of the input", text) for text in copies)]
    return [
        *(
            (what, case(answer, low, **cost))
            for what, answer in worthless
            for cost in ({}, {"tokens": 0, "calls": 0})
            if answer.strip() or what == "an empty answer"
        ),
        (_RIGHT, case(real["answer"], high)),
    ]
