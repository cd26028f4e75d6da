"""Two candidates under a measure that varies, such as time, from pairs of measurements.

A busy machine makes a few measurements many times too long, which swamps a mean. So these
compare ranks. A coin decides who goes first in each pair; if the two are alike, either could have
had either result, and the chance of what was seen can be counted exactly.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from evolver.trials.statistics import TAIL, Interval

_HALVINGS = 20


def typical(values: Sequence[float]) -> float:
    """The mean without the highest and the lowest tenth."""
    cut = round(len(values) / 10)
    return fmean(sorted(values)[cut : len(values) - cut])


def luck(before: Sequence[float], after: Sequence[float]) -> float:
    """The chance that `after` would rank so far above `before` if the two were alike."""
    both = np.array([before, after])
    ordered = np.sort(both, axis=None)
    ranks = ordered.searchsorted(both, "left") + ordered.searchsorted(both, "right")
    leads = ranks[1] - ranks[0]
    chances = np.zeros(1 - leads[leads < 0].sum())  # of losing so many ranks, up to those lost
    chances[0] = 1.0
    for size in np.abs(leads[leads != 0]):
        chances[size:] += chances[:-size]
        chances /= 2
    return float(chances.sum())


def shift_interval(before: Sequence[float], after: Sequence[float], tail: float = TAIL) -> Interval:
    """The difference of the typical values. Its interval holds the shifts that fit the ranks."""
    gain = typical(after) - typical(before)
    if 0.5 ** len(before) > tail:
        return Interval(gain)
    low, high = _least_shift(before, after, tail), 0.0 - _least_shift(after, before, tail)
    return Interval(gain, min(low, gain), max(high, gain))


def ratio_interval(
    before: Sequence[float], after: Sequence[float], tail: float = TAIL
) -> Interval | None:
    """How many times better `after` is. None unless all the measurements have one sign.

    Negative ones are a cost: from -3 to -2 is 1.5 times better.
    """
    if min(*before, *after) <= 0 <= max(*before, *after):
        return None
    sign = math.copysign(1.0, before[0])
    old, new = ([sign * math.log(abs(value)) for value in side] for side in (before, after))
    ratio, logged = (typical(after) / typical(before)) ** sign, shift_interval(old, new, tail)
    if not logged.known:
        return Interval(ratio)
    return Interval(ratio, min(ratio, math.exp(logged.low)), max(ratio, math.exp(logged.high)))


def _least_shift(before: Sequence[float], after: Sequence[float], tail: float) -> float:
    def exceeds(shift: float) -> bool:
        return luck(before, [value - shift for value in after]) <= tail

    # The side of zero is settled first, so that a difference and its ratio cannot disagree.
    low, high = min(after) - max(before), max(after) - min(before)
    low, high = (max(low, 0.0), high) if exceeds(0.0) else (low, min(high, 0.0))
    for _ in range(_HALVINGS):
        middle = low / 2 + high / 2
        low, high = (middle, high) if exceeds(middle) else (low, middle)
    return low
