"""From marks to standings."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from archive.events import Standing
from evolver.engine.interfaces import Evaluation
from evolver.engine.view import Marks
from evolver.trials.objective import Mark, is_tie, set_score_of


def mean_value(marks: Sequence[Mark]) -> float | None:
    """None if there are no marks, or if one of them is a failure that has no value."""
    marks = _counted(marks)
    values = [mark.value for mark in marks if mark.value is not None]
    whole = marks and len(values) == len(marks)
    return math.fsum(value / len(values) for value in values) if whole else None


def lead(mark: Mark, rival: Mark) -> float:
    """On one task. It is 0 for a tie, and where either has no value or does not count."""
    if not (mark.counts and rival.counts):
        return 0.0
    own, other = mark.value, rival.value
    if own is None or other is None or is_tie(own, other):
        return 0.0
    return own - other


def paired_gain(marks: Marks, rival: Marks) -> float | None:
    """The mean lead over the tasks on which both have a value."""
    pairs = _pairs(marks, rival)
    leads = [lead(a, b) for a, b in pairs if a.value is not None and b.value is not None]
    return math.fsum(gain / len(leads) for gain in leads) if leads else None


def compared(own: Standing, marks: Marks, rival: Marks, *, bounded: bool) -> Standing:
    """With what it fixed and broke, among the tasks that both have run."""
    pairs = _pairs(marks, rival)
    changes = [lead(a, b) or (a.value is not None) - (b.value is not None) for a, b in pairs]
    fixed, broken = sum(c > 0 for c in changes), sum(c < 0 for c in changes)
    missed = sum(not bounded or (theirs.value or 0.0) < 1 for _, theirs in pairs)
    counts = replace(own, compared=len(pairs), missed=missed, fixed=fixed, broken=broken)
    ours, theirs = (set_score_of([pair[side] for pair in pairs]) for side in (0, 1))
    if ours is not None and theirs is not None:
        return replace(counts, lead=ours - theirs)
    return replace(counts, lead=paired_gain(marks, rival))


def summarize(sha: str, marks: Sequence[Mark]) -> Standing:
    """The standing of a candidate by its own marks alone."""
    if not marks:
        return Standing(sha=sha, score=None, tasks=0)
    marks = _counted(marks)
    score = mean_value(marks)
    gaps = [min(abs((mark.value or 0.0) - (score or 0.0)), 1e100) for mark in marks]
    if (of_set := set_score_of(marks)) is not None:
        score = of_set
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


def _counted(marks: Sequence[Mark]) -> Sequence[Mark]:
    return [mark for mark in marks if mark.counts] or marks


def _pairs(marks: Marks, rival: Marks) -> list[tuple[Mark, Mark]]:
    pairs = ((mark, rival[task]) for task, mark in marks.items() if task in rival)
    return [(own, theirs) for own, theirs in pairs if own.counts and theirs.counts]
