"""95% intervals for scores and for paired gains, which respect groups of tasks.

A sample cannot show a rare, heavy loss that it happened to miss. So each end of an interval is
reckoned as if one more group had been drawn and had gone as badly as a group can. This is Gaffke's
bound: a quantile of the mean under random (Dirichlet) weights. It needs no bell curve, and on
scores of 0 and 1 it is the exact one: Clopper and Pearson's for an accuracy, the sign test for a
gain.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from archive.events import Verdict

TAIL = 0.025  # the chance that the truth lies beyond one end of an interval
FEWEST_GROUPS = 6  # five that all agree do so by chance more often than that

_Z = NormalDist().inv_cdf(1 - TAIL)
_HALVINGS = 30


class Interval(NamedTuple):
    """An estimate, and its 95% interval. The ends are infinite where there were too few results."""

    mean: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def known(self) -> bool:
        return math.isfinite(self.high - self.low)

    @property
    def ends(self) -> tuple[float, float] | tuple[None, None]:
        """As they are stored and shown."""
        return (self.low, self.high) if self.known else (None, None)

    @property
    def verdict(self) -> Verdict:
        """For a gain."""
        return "improved" if self.low > 0 else "worse" if self.high < 0 else "no_clear_gain"


class Groups(NamedTuple):
    """Which tasks stand or fall together."""

    members: list[list[int]]  # the places of each group's tasks
    imagined: float  # the size of the group that was not drawn

    @classmethod
    def of(cls, names: Sequence[str], among: Sequence[str] = ()) -> Groups:
        """An empty name stands alone. `among` names the groups of all the tasks that there are.

        The imagined group is of the mean size. A sample that holds only lone tasks shows nothing of
        groups, so there it is as large as 19 in 20 of those `among`.
        """
        members, sizes = _members(names), sorted(map(len, _members(among))) or [1]
        if len(members) < len(names):
            return cls(members, len(names) / len(members))
        return cls(members, sizes[len(sizes) * 19 // 20])

    @property
    def enough(self) -> bool:
        return len(self.members) >= FEWEST_GROUPS


def gain_interval(
    leads: Sequence[float], groups: Sequence[str], *, bounded: bool, among: Sequence[str] = ()
) -> Interval:
    """For the paired differences of two candidates.

    Unbounded scores have no worst case. The largest loss that was seen is taken for it, or a loss
    as large as the usual difference, if that is more.
    """
    grouped = Groups.of(groups, among)
    if bounded:
        low, high = (_least_gain([sign * lead for lead in leads], grouped) for sign in (1, -1))
        return Interval(fmean(leads), low, 0.0 - high)
    if not grouped.enough:
        return Interval(fmean(leads))
    whole = math.fsum(map(abs, leads)) or 1.0
    usual = sum(abs(lead) / whole * abs(lead) for lead in leads)  # weighted, so ties do not count
    return _within(leads, grouped, min(-usual, *leads), max(usual, *leads))


def mean_interval(scores: Sequence[float], groups: Sequence[str], *, bounded: bool) -> Interval:
    """For one candidate's scores. Unbounded ones are taken to stay within the range seen."""
    grouped = Groups.of(groups)
    if bounded:
        return _within(scores, grouped, 0.0, 1.0)
    if grouped.enough:
        return _within(scores, grouped, min(scores), max(scores))
    return Interval(fmean(scores))


def metric_gain(
    metric: Callable[[Sequence[str], Sequence[str]], float],
    golds: Sequence[str],
    before: Sequence[str],
    after: Sequence[str],
    groups: Sequence[str],
    among: Sequence[str] = (),
) -> Interval:
    """For a metric from 0 to 1 of the gold labels and those given, such as macro-F1.

    A task's lead is what the metric gains when that task alone changes sides. The worst case is a
    task of the rarest label that is taken for the next rarest.
    """
    old, new, tasks = metric(golds, before), metric(golds, after), len(golds)

    def changed(given: Sequence[str], task: int, label: str) -> float:
        return metric(golds, [*given[:task], label, *given[task + 1 :]])

    def lead(task: int) -> float:
        first = changed(before, task, after[task]) - old
        last = new - changed(after, task, before[task])
        return tasks * (first + last) / 2

    kinds = list(zip(golds, before, after, strict=True))
    by_kind = {kind: lead(kinds.index(kind)) for kind in set(kinds)}
    leads = [by_kind[kind] for kind in kinds]
    *_, next_rarest, rarest = "", *dict(Counter(golds).most_common())
    worst = tasks * (1 - changed(golds, golds.index(rarest), next_rarest))
    reach = max(worst, *map(abs, leads))
    found, gain = _within(leads, Groups.of(groups, among), -reach, reach), new - old
    # Where leads do not add up to the gain, the interval must hold for both.
    gap = gain - found.mean
    return Interval(gain, max(-1.0, found.low + min(gap, 0)), min(1.0, found.high + max(gap, 0)))


def provable_gain(groups: Sequence[str], among: Sequence[str] = ()) -> float | None:
    """The least share of these tasks that a winner must mend, breaking none, to be `improved`.

    None where even all of them would not do.
    """
    grouped = Groups.of(groups, among)
    # Mended tasks say the most when they come from different groups.
    order = sorted((turn, task) for group in grouped.members for turn, task in enumerate(group))

    def proves(count: int) -> bool:
        mended = {task for _, task in order[:count]}
        leads = [float(task in mended) for task in range(len(groups))]
        return _mean_exceeds(leads, grouped, -1.0)(0.0)

    needed = bisect_left(range(len(groups) + 1), True, lo=1, key=proves)
    return needed / len(groups) if needed <= len(groups) else None


def _members(groups: Sequence[str]) -> list[list[int]]:
    by_group: dict[str | int, list[int]] = {}
    for index, group in enumerate(groups):
        by_group.setdefault(group or index, []).append(index)
    return list(by_group.values())


def _within(values: Sequence[float], groups: Groups, floor: float, top: float) -> Interval:
    mean, low = fmean(values), _lower_end(values, groups, floor)
    high = 0.0 - _lower_end([-value for value in values], groups, -top)
    return Interval(mean, min(low, mean), max(high, mean))


def _least_gain(leads: Sequence[float], groups: Groups) -> float:
    """Where a group was seen to lose more tasks than the imagined one has, so may that one."""
    losses = (-sum(leads[task] for task in group) for group in groups.members)
    return _lower_end(leads, groups._replace(imagined=max(groups.imagined, *losses)), -1.0)


def _lower_end(values: Sequence[float], groups: Groups, floor: float) -> float:
    exceeds = _mean_exceeds(values, groups, floor)
    low, high = floor, fmean(values)
    for _ in range(_HALVINGS):
        middle = low / 2 + high / 2
        low, high = (middle, high) if exceeds(middle) else (low, middle)
    return low


def _mean_exceeds(values: Sequence[float], groups: Groups, floor: float) -> Callable[[float], bool]:
    """The test of whether the true mean lies above a level."""
    drawn = ((fmean(values[task] for task in group), len(group)) for group in groups.members)
    kinds = Counter([*drawn, (floor, groups.imagined)])
    means, sizes, counts = np.array([(*kind, count) for kind, count in sorted(kinds.items())]).T
    return lambda level: _surely_positive((means - level) * sizes, counts)


def _surely_positive(terms: np.ndarray, counts: np.ndarray) -> bool:
    """Whether their sum under exponential weights is positive with a chance of 1 - `TAIL`.

    By the saddlepoint formula (Barndorff-Nielsen's r*), which is good to about 1% of the tail.
    """
    if counts @ terms <= 0:
        return False
    terms = terms / np.abs(terms).max()
    tilt = 0.0
    while True:  # Newton's method, damped so that every weight stays positive
        tilted = terms / (1 + tilt * terms)
        slope, spread = counts @ tilted, math.sqrt(counts @ tilted**2)
        root = math.sqrt(max(0.0, 2 * counts @ np.log1p(tilt * terms)))
        if root > 2 * _Z:  # it only grows from here
            return True
        if abs(slope) < 1e-7 * spread:
            return root > _Z / 2 and root + math.log(tilt * spread / root) / root > _Z
        tilt += slope / (spread * (spread + abs(slope)))
