"""What recent candidates have shown about each task, and which tasks will tell them apart."""

from __future__ import annotations

import random
from collections.abc import Sequence

import numpy as np

from evolver.engine.view import RunView

_DECAY = 0.95  # of a result's weight, with each commit
_PRIOR_VARIANCE = 0.02
_PROBE_EVERY = 8


class TaskStats:
    """Everyone but the rival: choosing tasks by its results would select on its luck."""

    def __init__(self, view: RunView, tasks: Sequence[str], rival: str) -> None:
        place = {task: index for index, task in enumerate(tasks)}
        results = [
            (place[task], value, _DECAY**age)
            for age, commit in enumerate(reversed(view.recent))
            for sha, task, value in commit
            if sha != rival
        ]
        where, values, weights = np.array(results).reshape(-1, 3).T
        low, high = (values.min(), values.max()) if results else (0.0, 1.0)
        span = high - low or 1.0
        scaled = (values - low) / span

        def by_task(terms: np.ndarray) -> np.ndarray:
            return np.bincount(where.astype(int), terms, minlength=len(tasks))

        self.count = by_task(weights)
        seen = self.count > 0
        self._ease = np.where(seen, by_task(weights * scaled) / np.where(seen, self.count, 1), 0.5)
        self._spread = np.maximum(by_task(weights * scaled**2) - self.count * self._ease**2, 0)
        self.mean = low + span * self._ease

    def panel(self, size: int, rng: random.Random) -> list[int]:
        """Disputed tasks first, then unseen and unsolved ones; a few at random, so none is lost."""
        tasks = len(self.count)
        worth = (self._spread + _PRIOR_VARIANCE) / (self.count + 1) * (1.5 - self._ease)
        jitter = 1 + 0.01 * np.random.default_rng(rng.getrandbits(64)).random(tasks)
        # Rounded, so that the last bit of a sum cannot reorder the panel on another machine.
        order: list[int] = np.argsort(-(worth * jitter).round(12), kind="stable")[:size].tolist()
        for place in range(_PROBE_EVERY - 1, len(order), _PROBE_EVERY):
            if (probe := rng.randrange(tasks)) not in order[:place]:
                order = [*order[:place], probe, *(task for task in order[place:] if task != probe)]
        return order[:size]
