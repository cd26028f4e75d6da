"""Choosing who survives a generation."""

from __future__ import annotations

from collections.abc import Sequence

from archive.events import Standing
from evolver.settings.groups import Settings


class TopK:
    def survivors(self, pool: Sequence[Standing], count: int) -> Sequence[Standing]:
        return pool[:count]


class Pareto:
    """Those that nobody dominates in score, tokens and variance; of too many, the best scores."""

    def survivors(self, pool: Sequence[Standing], count: int) -> Sequence[Standing]:
        return _front(pool)[:count]


class WeightedPareto:
    """The same front, ordered by a weighted sum of the three, each scaled to its range there."""

    def __init__(self, settings: Settings) -> None:
        given = settings.components
        self._weights = (given.score_weight, given.tokens_weight, given.variance_weight)

    def survivors(self, pool: Sequence[Standing], count: int) -> Sequence[Standing]:
        front = _front(pool)
        axes = list(zip(*map(_merits, front), strict=True))

        def worth(standing: Standing) -> float:
            return sum(
                weight * (merit - min(axis)) / (max(axis) - min(axis) or 1.0)
                for weight, merit, axis in zip(self._weights, _merits(standing), axes, strict=True)
            )

        return sorted(front, key=worth, reverse=True)[:count]


class SuccessiveHalving:
    """Each generation drops the worse half, however many that leaves."""

    def survivors(self, pool: Sequence[Standing], count: int) -> Sequence[Standing]:
        return _comparable(pool)[: max(1, len(pool) // 2)]


def _comparable(pool: Sequence[Standing]) -> list[Standing]:
    """Those that are as sound as the best: scored, feasible and exact, if it is."""
    return [standing for standing in pool if standing.rank[:3] == pool[0].rank[:3]]


def _front(pool: Sequence[Standing]) -> list[Standing]:
    rivals = _comparable(pool)
    return [one for one in rivals if not any(_dominates(other, one) for other in rivals)]


def _dominates(one: Standing, other: Standing) -> bool:
    ours, theirs = _merits(one), _merits(other)
    return ours != theirs and all(a >= b for a, b in zip(ours, theirs, strict=True))


def _merits(standing: Standing) -> tuple[float, float, float]:
    """Higher is better. Rounded, so that the last bit of a sum puts nobody on the front."""
    return round(standing.score or 0.0, 12), -standing.tokens, -round(standing.variance, 12)
