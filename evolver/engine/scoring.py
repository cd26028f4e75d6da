"""From marks to standings."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from archive.events import Standing
from evolver.engine.interfaces import Evaluation
from evolver.engine.view import Marks
from evolver.trials.objective import Mark


def mean_value(marks: Sequence[Mark]) -> float | None:
    """None if there are no marks, or if one of them is a failure that has no value."""
    values = [mark.value for mark in marks if mark.value is not None]
    return sum(v / len(values) for v in values) if marks and len(values) == len(marks) else None


def paired_gain(marks: Marks, rival: Marks) -> float | None:
    """The mean lead over the tasks on which both have a value."""
    pairs = ((mark.value, rival[task].value) for task, mark in marks.items() if task in rival)
    leads = [own - other for own, other in pairs if own is not None and other is not None]
    return sum(lead / len(leads) for lead in leads) if leads else None


def summarize(sha: str, marks: Sequence[Mark]) -> Standing:
    """The standing of a candidate by its own marks alone."""
    if not marks:
        return Standing(sha=sha, score=None, tasks=0)
    score = mean_value(marks)
    gaps = [min(abs((mark.value or 0.0) - (score or 0.0)), 1e100) for mark in marks]
    return Standing(
        sha=sha,
        score=score,
        tasks=len(marks),
        fitness=sum(mark.fitness / len(marks) for mark in marks),
        tokens=fmean(mark.tokens for mark in marks),
        variance=fmean(gap * gap for gap in gaps),
        feasible=all(mark.feasible for mark in marks),
    )


def estimate(
    own: Standing, evaluation: Evaluation, gain: float | None, rival_score: float | None
) -> float | None:
    """A score on the rival's scale, since the two may have seen different tasks."""
    if own.score is None:
        return None
    if evaluation.score is not None:
        return evaluation.score
    return own.score if gain is None or rival_score is None else rival_score + gain
