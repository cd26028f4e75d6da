"""Reasons to stop, beside the run's limits."""

from __future__ import annotations

import math

from evolver.engine.view import RunView
from evolver.settings.groups import Settings


class RejectionStreak:
    """Stop paying an architect that no longer writes anything both valid and new."""

    def __init__(self, settings: Settings) -> None:
        self._length = settings.search.rejection_streak

    def stop_reason(self, view: RunView) -> str | None:
        recent = view.proposals[-self._length :]
        return None if any(p.fate == "accepted" for p in recent) else "rejection_streak"


class TrialBudget:
    """A budget in trials, for candidates whose cost is not in tokens. Other caps always hold."""

    def __init__(self, settings: Settings) -> None:
        self._most = settings.components.max_trials

    def stop_reason(self, view: RunView) -> str | None:
        return "max_trials" if self._most is not None and view.trials >= self._most else None


class EarlyStopping:
    """Stop at a target score, or on a plateau."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.components
        self._window = settings.components.patience * settings.search.population_size

    def stop_reason(self, view: RunView) -> str | None:
        champions = [view.standings[p.champion] for p in view.proposals[-self._window - 1 :]]
        scores = [-math.inf if best.score is None else best.score for best in champions]
        target = self._settings.target_score
        if target is not None and champions[-1].feasible and scores[-1] >= target:
            return "target_score"
        if len(scores) > self._window and max(scores) <= scores[0] + self._settings.min_gain:
            return "plateau"
        return None
