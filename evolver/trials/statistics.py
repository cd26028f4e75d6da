"""Intervals that respect groups of tasks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from archive.events import Verdict

_FEW_GROUPS = 12
_Z = 1.959964
_T_BY_FREEDOM = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}


class Interval(NamedTuple):
    """A mean, and its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def verdict(self) -> Verdict:
        """For a gain."""
        return "improved" if self.low > 0 else "worse" if self.high < 0 else "no_clear_gain"


def gain_interval(leads: Sequence[float], groups: Sequence[str], *, bounded: bool) -> Interval:
    """For the paired differences of two candidates. An empty group stands alone.

    One imagined win and one imagined loss are added, as Bonett and Price do for paired
    proportions. Without them a few pairs that happen to agree would give an interval of no width.
    """
    size = max(map(abs, leads)) or float(bounded)
    found = _clustered(leads, groups, imagined=(size, -size))
    if _could_be_chance([sum(group) for group in _grouped(leads, groups)]):
        found = Interval(found.mean, min(found.low, 0.0), max(found.high, 0.0))
    return Interval(found.mean, max(found.low, -1.0), min(found.high, 1.0)) if bounded else found


def mean_interval(scores: Sequence[float], groups: Sequence[str], *, bounded: bool) -> Interval:
    """For one candidate's scores. Bounded ones get Agresti and Coull's four imagined results."""
    if not bounded:
        return _clustered(scores, groups, imagined=())
    found = _clustered(scores, groups, imagined=(0.0, 0.0, 1.0, 1.0))
    return Interval(found.mean, max(found.low, 0.0), min(found.high, 1.0))


def _clustered(
    values: Sequence[float], groups: Sequence[str], imagined: Sequence[float]
) -> Interval:
    """Student's interval with a cluster-robust standard error."""
    by_group = _grouped(values, groups)
    clusters = [*by_group, *([value] for value in imagined)]
    mean = fmean(values)
    if len(clusters) < 2:
        return Interval(mean, mean, mean)
    count = len(values) + len(imagined)
    centre = math.fsum([*values, *imagined]) / count
    residual = math.hypot(*(sum(cluster) - centre * len(cluster) for cluster in clusters))
    error = residual / count * math.sqrt(len(clusters) / (len(clusters) - 1))
    reach = _t_quantile(max(1, len(by_group) - 1)) * error
    return Interval(mean, min(mean, centre - reach), max(mean, centre + reach))


def _grouped(values: Sequence[float], groups: Sequence[str]) -> list[list[float]]:
    by_group: dict[str | int, list[float]] = {}
    for index, (value, group) in enumerate(zip(values, groups, strict=True)):
        by_group.setdefault(group or index, []).append(value)
    return list(by_group.values())


def _could_be_chance(leads: Sequence[float]) -> bool:
    """The exact sign-flip test, for so few differing groups that Student's interval may flatter."""
    differing = [lead for lead in leads if lead]
    if len(differing) > _FEW_GROUPS:
        return False
    sums = [0.0]
    for lead in differing:
        sums = [so_far + sign * lead for so_far in sums for sign in (1, -1)]
    seen = abs(sum(differing)) * (1 - 1e-9)
    return fmean(abs(flipped) >= seen for flipped in sums) > 0.05


def _t_quantile(freedom: int) -> float:
    """At 97.5%. From five degrees of freedom on, Fisher's series is right to three digits."""
    z = _Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    series = sum(term / freedom**power for power, term in enumerate(terms))
    return _T_BY_FREEDOM.get(freedom, series)
