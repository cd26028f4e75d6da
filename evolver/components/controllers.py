"""Reasons to stop, beside the run's limits."""

from __future__ import annotations

from evolver.engine.view import RunView
from evolver.settings.groups import Settings


class RejectionStreak:
    """Stop paying an architect that no longer writes anything both valid and new."""

    def __init__(self, settings: Settings) -> None:
        self._length = settings.search.rejection_streak

    def stop_reason(self, view: RunView) -> str | None:
        recent = view.proposals[-self._length :]
        return None if any(p.fate == "accepted" for p in recent) else "rejection_streak"
