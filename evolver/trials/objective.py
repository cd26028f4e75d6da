"""The objective: what a trial is worth. Changing it re-ranks; it never re-runs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, Protocol, runtime_checkable

from archive.trials import Trial
from evolver.grading.metrics import SetMetric, set_score

QUOTED = "quoted"  # the metric of a trial that does not count
_TIE = 1e-12  # a smaller difference is the rounding of a sum


class Mark(NamedTuple):
    """A trial as the search sees it."""

    trial: str  # its key
    value: float | None  # None for a failure, where scores have no floor to give it
    fitness: float
    tokens: float
    feasible: bool = True
    repeats: int = 1  # the trials that it averages; `trial` is then the worst of them
    metric: str = ""  # of the whole set, if the run has one. It is worked out from these two:
    label: str = ""
    predicted: str = ""
    counts: bool = True  # false on a task that the candidate quotes, where the seed stood in

    def falls_short(self, bounded: bool) -> bool:
        """Where scores have no ceiling, every result does."""
        return not (bounded and self.feasible and (self.value or 0.0) >= 1)


def is_tie(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_TIE, abs_tol=_TIE)


def set_score_of(marks: Sequence[Mark]) -> float | None:
    """None where a score is simply the mean of the values."""
    if not (marks and marks[0].metric):
        return None
    return set_score(marks[0].metric, [m.label for m in marks], [m.predicted for m in marks])


class Objective(Protocol):
    @property
    def version(self) -> int: ...

    async def mark(self, trial: Trial) -> Mark:
        """Must give the same mark for the same trial, also on a later pass."""


@runtime_checkable
class Concludes(Protocol):
    """What an objective may be as well."""

    async def conclude(self, seed: Sequence[Trial], best: Sequence[Trial]) -> dict[str, Any]:
        """Its last word on the winner, as JSON data. It cannot change the result."""


@dataclass(frozen=True)
class GradedScore:
    """The user's own measure."""

    bounded: bool = True
    version: int = 0
    metric: SetMetric | None = None

    async def mark(self, trial: Trial) -> Mark:
        scored = self.bounded or (trial.status == "answered" and trial.graded)
        value = trial.score if scored else None
        mark = Mark(trial.key, value, trial.metrics["fitness"], trial.metrics["tokens"])
        if QUOTED in trial.metrics:
            mark = mark._replace(counts=False)
        if self.metric is None:
            return mark
        # So any evaluator that compares values task by task looks after the rare labels.
        value = 1 - self.metric.cost(trial.label) * (trial.predicted != trial.label)
        return mark._replace(
            value=value, metric=self.metric.name, label=trial.label, predicted=trial.predicted
        )


async def mark_repeats(objective: Objective, trials: Sequence[Trial]) -> Mark:
    """One mark for one candidate's trials of one task."""
    marks = [await objective.mark(trial) for trial in trials]
    if len(marks) == 1:
        return marks[0]
    values = [mark.value for mark in marks if mark.value is not None]
    worst = min(marks, key=lambda mark: (mark.value is not None, mark.value))
    return worst._replace(
        value=fmean(values) if len(values) == len(marks) else None,
        fitness=fmean(mark.fitness for mark in marks),
        tokens=fmean(mark.tokens for mark in marks),
        feasible=all(mark.feasible for mark in marks),
        repeats=len(marks),
    )
