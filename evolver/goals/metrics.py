"""What goals know of a stored trial: its metrics, two more derived from its texts, and those."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from archive.trials import Trial
from evolver.engine.services import Services
from evolver.engine.view import RunView
from evolver.trials.objective import GradedScore
from loaders.chain.syntax import tree_if_python

Values = Mapping[str, float]

ALWAYS = ("score", "fitness", "tokens", "calls", "size", "answer_chars")


class TrialMetrics:
    """It remembers only what never changes, so timing cannot reach it."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self.bounded = services.problem.bounded
        self.graded = GradedScore(self.bounded, metric=services.problem.metric)
        self._tasks = {task.digest: task for task in services.problem.splits.all}
        self._metrics: dict[str, Values] = {}
        self._trial = cache(services.journal.trials.get)
        self._size = cache(lambda sha: size_of(services.trials.source(sha)))

    def trials(self, view: RunView, sha: str) -> list[Trial]:
        """The committed ones, which are all on train."""
        found = (self._trial(mark.trial) for mark in view.marks.get(sha, {}).values())
        return [trial for trial in found if trial]

    def answer(self, trial: Trial) -> str:
        return self._services.journal.trials.evidence(trial.key).answer

    def metrics(self, trial: Trial) -> Values:
        if trial.key not in self._metrics:
            derived = {"size": self._size(trial.candidate), "answer_chars": len(self.answer(trial))}
            metrics = {**derived, **trial.metrics}
            if not self.bounded and trial.status != "answered":
                del metrics["score"]  # its 0 would pass for a good score
            self._metrics[trial.key] = metrics
        return self._metrics[trial.key]

    def names(self, view: RunView) -> list[str]:
        """The metrics that the seed and the champion have shown."""
        trials = (t for sha in (view.seed, view.champion) for t in self.trials(view, sha))
        return sorted({*ALWAYS, *(name for trial in trials for name in trial.metrics)})

    def case(self, trial: Trial) -> dict[str, Any]:
        """All that a scorer sees of it: no gold answer, no rubric and no grader's feedback."""
        task = self._tasks[trial.task]
        return {
            "answer": self.answer(trial),
            "query": task.query,
            "context": task.context,
            "source": self._services.trials.source(trial.candidate),
            "metrics": self.metrics(trial),
        }


def size_of(source: str) -> int:
    """The statements and expressions of Python; the words of any other text."""
    if (tree := tree_if_python(source)) is None:
        return len(source.split())
    return sum(isinstance(node, ast.stmt | ast.expr) for node in ast.walk(tree))


def means(rows: Iterable[Values]) -> dict[str, float]:
    columns: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
    # Rounded, so that a mean of ones is 1 and equal sums in another order are equal.
    return {
        name: float(f"{sum(value / len(column) for value in column):.12g}")
        for name, column in sorted(columns.items())
    }
