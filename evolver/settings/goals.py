"""Settings of goals, requirements and review."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class GoalSettings:
    goal: str | None = option(None, "What you want, in words.")
