"""What trials measured: scores with intervals, and two candidates task by task."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from archive.tasks import TaskLabel
from archive.trials import Trial
from evolver.trials.statistics import gain_interval, mean_interval

SPLITS = ("train", "validation", "test")

Row = dict[str, Any]
Values = dict[str, float | None]  # by task; None for a failure, where scores have no floor


def value_of(trial: Trial, *, bounded: bool) -> float | None:
    return trial.score if bounded or (trial.status == "answered" and trial.graded) else None


def values_of(trials: Iterable[Trial], *, bounded: bool) -> Values:
    """Repeats of a task count as one result."""
    repeats: dict[str, list[float | None]] = {}
    for trial in trials:
        repeats.setdefault(trial.task, []).append(value_of(trial, bounded=bounded))
    return {task: mean(values) for task, values in repeats.items()}


def mean(values: Iterable[float | None]) -> float | None:
    """None if there are none, or if one is a failure that has no value."""
    given = list(values)
    known = [value for value in given if value is not None]
    return fmean(known) if known and len(known) == len(given) else None


def score_row(values: Values, labels: Mapping[str, TaskLabel], *, bounded: bool) -> Row:
    row = {"tasks": len(values), "score": mean(values.values()), "ci_low": None, "ci_high": None}
    groups = [labels[task].group for task in values]
    if row["score"] is not None:
        found = mean_interval([v or 0.0 for v in values.values()], groups, bounded=bounded)
        row["ci_low"], row["ci_high"] = found.ends
    return row


def gain_row(
    before: Values, after: Values, labels: Mapping[str, TaskLabel], *, bounded: bool
) -> Row:
    """Paired on the tasks that both have seen. A failure on either side leaves no gain to give."""
    pairs = {task: (old, after[task]) for task, old in before.items() if task in after}
    leads = [new - old for old, new in pairs.values() if old is not None and new is not None]
    changes = [change(old, new) for old, new in pairs.values()]
    row: Row = {
        "tasks": len(pairs),
        "before": mean(old for old, _ in pairs.values()),
        "after": mean(new for _, new in pairs.values()),
        "gain": None,
        "ci_low": None,
        "ci_high": None,
        "fixed": changes.count(1),
        "broken": changes.count(-1),
    }
    if leads and len(leads) == len(pairs):
        groups = [labels[task].group for task in pairs]
        found = gain_interval(leads, groups, bounded=bounded)
        row["gain"] = found.mean
        row["ci_low"], row["ci_high"] = found.ends
    return row


def change(before: float | None, after: float | None) -> int:
    """1 for a task that got better, -1 for one that got worse. A failure is below any score."""
    old, new = ((value is not None, round(value or 0.0, 12)) for value in (before, after))
    return (new > old) - (new < old)
