"""From the last trials of seed and champion to a verdict, and what a test is able to prove."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from archive.events import Holdout
from archive.trials import Trial
from evolver.tasks.task import Task
from evolver.trials.measurements import ratio_interval, shift_interval, typical
from evolver.trials.problem import Problem
from evolver.trials.statistics import (
    FEWEST_GROUPS,
    TAIL,
    Groups,
    Interval,
    gain_interval,
    metric_gain,
    provable_gain,
)

Rounds = Sequence[Sequence[Trial]]  # one candidate's: in each round, one trial for each task

_NO_LARGER_LOSS = "no unseen task loses more than the largest loss, or the usual change, on these"
_ONLY_NOISE = "a machine and inputs like these: the interval covers only the noise of measuring"


def describe_power(
    test: Sequence[str], among: Sequence[str] = (), *, bounded: bool = True, metric: str = ""
) -> str:
    """One sentence on what a test can prove, given the group of each of its tasks."""
    tasks = f"{len(test):,} task{'s' * (len(test) != 1)}"
    share, groups, remedy = provable_gain(test, among), len(Groups.of(test).members), ""
    if groups < len(test):
        tasks += f" in {groups} group{'s' * (groups != 1)}"
        remedy = ". The number of groups sets this limit: more of them, by --test-share, lower it"
    if share is None or groups < FEWEST_GROUPS:
        return (
            f"The test has {tasks}, too few to prove any gain: "
            f"that takes at least {FEWEST_GROUPS} that do not depend on one another"
        )
    mended = round(share * len(test))
    if metric not in ("", "accuracy"):  # what a task is worth then depends on its label
        return (
            f"The test has {tasks}: to prove a gain in {metric}, at least {mended} of them must be "
            "mended, and more if their labels are common or any break"
        )
    if not bounded:
        return f"The test has {tasks}: to prove a gain, at least {mended} of them must improve"
    return (
        f"The test has {tasks}: it can prove a gain of {100 * share:.3g} points "
        f"({mended} tasks mended, none broken), and needs more if any break{remedy}"
    )


def speaks_for_others(problem: Problem, tasks: Sequence[Task]) -> bool:
    """Whether these are held-out tasks, and enough of them for an interval over tasks."""
    return bool(problem.splits.test) and Groups.of([task.group for task in tasks]).enough


def compare(
    problem: Problem, tasks: Sequence[Task], seed: Rounds, best: Rounds, tail: float = TAIL
) -> Holdout:
    """`tail` is for a verdict by repeated measurement, which may take several looks."""
    before, after = _scores(problem, seed, best)
    if metric := problem.metric:
        golds = [task.label for task in tasks]
        was, now = ([trial.predicted for trial in side[0]] for side in (seed, best))
        groups, among = ([task.group for task in some] for some in (tasks, problem.splits.all))
        gain = metric_gain(metric.of, golds, was, now, groups, among)
        found = _holdout(metric.of(golds, was), metric.of(golds, now), gain)
    elif len(seed) > 1 and not speaks_for_others(problem, tasks):
        old, new = ([fmean(scores) for scores in side] for side in (before, after))
        found = _holdout(typical(old), typical(new), shift_interval(old, new, tail), _ONLY_NOISE)
        found = _with_ratio(found, ratio_interval(old, new, tail))
    else:
        old, new = ([typical(s) for s in zip(*side, strict=True)] for side in (before, after))
        found = _over_tasks(problem, tasks, old, new)
        if len(seed) > 1:
            found = _with_ratio(found, _ratio_of_gain(found))
    failures = [sum(t.status != "answered" for ts in side for t in ts) for side in (seed, best)]
    if len(seed) > 1 and failures[1] > failures[0] and found.verdict == "improved":
        # Ranks and typical values forgive a rare failure, and a user would not.
        ratio_low = found.ratio_low and 1.0
        found = replace(found, ci_low=0.0, ratio_low=ratio_low, verdict="no_clear_gain")
    if seed[0][0].candidate == best[0][0].candidate:
        found = _holdout(found.seed_accuracy, found.seed_accuracy, Interval(0.0, 0.0, 0.0))
    return replace(
        found,
        tasks=len(tasks),
        metric=problem.metric.name if problem.metric else "",
        measurements=len(seed),
        seed_failures=failures[0],
        best_failures=failures[1],
        seed_accuracy=problem.measured(found.seed_accuracy),
        best_accuracy=problem.measured(found.best_accuracy),
    )


def _scores(problem: Problem, *sides: Rounds) -> list[list[list[float]]]:
    """On the user's own measure. Where it has no floor, a failure gets the worst score seen."""
    answered = [t.score for side in sides for ts in side for t in ts if t.status == "answered"]
    floor = 0.0 if problem.bounded else min(answered, default=0.0)
    return [
        [[t.score if t.status == "answered" else floor for t in ts] for ts in side]
        for side in sides
    ]


def _over_tasks(
    problem: Problem, tasks: Sequence[Task], before: Sequence[float], after: Sequence[float]
) -> Holdout:
    groups, among = ([task.group for task in some] for some in (tasks, problem.splits.all))
    leads = [new - old for old, new in zip(before, after, strict=True)]
    gain = gain_interval(leads, groups, bounded=problem.bounded, among=among)
    if not problem.bounded:
        return _holdout(fmean(before), fmean(after), gain, _NO_LARGER_LOSS)
    found = _holdout(fmean(before), fmean(after), gain)
    least = provable_gain(groups, among)
    partial = any(lead % 1 for lead in leads)  # then no whole task need be mended
    return found if least and partial else replace(found, provable_gain=least)


def _holdout(before: float, after: float, gain: Interval, assumes: str = "") -> Holdout:
    low, high = gain.ends
    return Holdout(
        tasks=0,
        seed_accuracy=before,
        best_accuracy=after,
        gain=gain.mean,
        ci_low=low,
        ci_high=high,
        verdict=gain.verdict,
        provable_gain=None if low is None else gain.mean - low or None,
        assumes=assumes if gain.known else "",
    )


def _ratio_of_gain(found: Holdout) -> Interval | None:
    """The gain and its ends, as multiples of the seed's score."""
    seed = found.seed_accuracy
    levels = [seed + gain for gain in (found.gain, found.ci_low, found.ci_high) if gain is not None]
    if min(seed, *levels) <= 0 <= max(seed, *levels):
        return None
    return Interval(*(level / seed if seed > 0 else seed / level for level in levels))


def _with_ratio(found: Holdout, ratio: Interval | None) -> Holdout:
    if ratio is None:
        return found
    return replace(found, ratio=ratio.mean, ratio_low=ratio.ends[0], ratio_high=ratio.ends[1])
