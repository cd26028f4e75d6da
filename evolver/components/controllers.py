"""Reasons to stop, beside the run's limits."""

from __future__ import annotations

import math

from archive.events import Leg
from evolver.engine.services import Connected, Services
from evolver.engine.view import RunView
from evolver.settings.groups import Settings

_TRIES = 3  # for a cheaper equal, after each champion that fails no task
_MOST_TRIES = 9  # in all


class RejectionStreak:
    """Stop paying an architect that no longer writes anything both valid and new."""

    def __init__(self, settings: Settings) -> None:
        self._length = settings.search.rejection_streak

    def stop_reason(self, view: RunView) -> str | None:
        recent = view.proposals[-self._length :]
        return None if any(p.fate == "accepted" for p in recent) else "rejection_streak"


class Solved(Connected):
    """The champion passes every train task, and a few tries have found no cheaper equal."""

    def __init__(self, train_tasks: int) -> None:
        self._tasks = train_tasks
        self._earliest = 0

    def connect(self, services: Services) -> None:
        """Whoever widens a run's limits asks for more tries."""
        widened = [leg for leg in services.journal.events(Leg) if leg.number and not leg.continues]
        self._earliest = widened[-1].first_proposal + _TRIES if widened else 0

    def stop_reason(self, view: RunView) -> str | None:
        if len(view.proposals) < self._earliest or not self._is_perfect(view, view.champion):
            return None
        recent = [proposal.champion for proposal in view.proposals[-_MOST_TRIES - 1 :]]
        tried = recent.count(view.champion) > _TRIES or not view.standings[view.champion].tokens
        long_ago = len(recent) > _MOST_TRIES and self._is_perfect(view, recent[0])
        return "solved" if tried or long_ago else None

    def _is_perfect(self, view: RunView, sha: str) -> bool:
        marks = view.marks.get(sha, {}).values()
        return len(marks) == self._tasks and all(m.feasible and m.value == 1 for m in marks)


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
        self._minimize = settings.program.minimize
        self._window = settings.components.patience * settings.search.population_size

    def stop_reason(self, view: RunView) -> str | None:
        champions = [view.standings[p.champion] for p in view.proposals[-self._window - 1 :]]
        scores = [-math.inf if best.measured is None else best.measured for best in champions]
        target = self._settings.target_score
        if target and self._minimize and not view.objective.version:
            target = -target
        if target is not None and champions[-1].feasible and scores[-1] >= target:
            return "target_score"
        if len(scores) > self._window and max(scores) <= scores[0] + self._settings.min_gain:
            return "plateau"
        return None
