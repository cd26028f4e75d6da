"""Settings of goals, requirements and review."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class GoalSettings:
    goal: str | None = option(None, "What you want, in words. The objective evolves to meet it.")
    require: tuple[str, ...] = option((), "A hard limit for every task, as in 'tokens <= 2000'.")
    review: Literal["autopilot", "semi-pilot", "co-pilot"] = option(
        "autopilot", "When --goal asks you: never, at the plan, or at analysis, plan and scorer."
    )
    goal_generations: int = option(3, "Generations under one objective.", minimum=1)
    goal_patience: int = option(
        3, "Stop once the champion has outlasted this many such rounds.", minimum=1
    )
