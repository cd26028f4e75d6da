"""What this adds to the loop."""

from __future__ import annotations

from evolver.engine.interfaces import Extension, Steering
from evolver.errors import BadInput
from evolver.goals.commands import UserCommands
from evolver.settings.groups import Settings
from evolver.settings.models import OFFLINE
from evolver.settings.run import SearchSettings
from evolver.trials.problem import Problem

_GOAL_CHARS = 2000


def extend(settings: Settings, problem: Problem) -> Extension:
    goals = settings.goals
    goal = " ".join((goals.goal or "").split())
    if goals.goal is not None and not 0 < len(goal) <= _GOAL_CHARS:
        raise BadInput(f"--goal must have between 1 and {_GOAL_CHARS:,} characters")
    if not goal and goals.review != "autopilot":
        raise BadInput(f"--review {goals.review} needs a --goal, or there is nothing to review")
    if not goal and not goals.require:
        return Extension(steering=[UserCommands()])

    from evolver.goals import requirements
    from evolver.goals.guidance import ObjectiveAdvisor, StrategyParents
    from evolver.goals.loop import GoalLoop
    from evolver.goals.model_author import ModelAuthor
    from evolver.goals.rule_author import RuleAuthor

    steering: list[Steering] = [requirements.Requirements(requirements.read(settings))]
    if goal:
        offline = settings.models.model("architect") == OFFLINE
        steering.append(GoalLoop(goal, goals, RuleAuthor() if offline else ModelAuthor()))
    return Extension(
        # Commands come last, so that none sent during a review can change that review on resume.
        steering=[*steering, UserCommands()],
        advisors=[ObjectiveAdvisor(goal)],
        parents=(lambda _: StrategyParents()) if goal and not _chose_parents(settings) else None,
    )


def _chose_parents(settings: Settings) -> bool:
    names = ("strategy", "parents", "selection_tau", "selection_alpha")
    chosen = any(getattr(settings.search, n) != getattr(SearchSettings, n) for n in names)
    return chosen or settings.exploration.traces > 1 or settings.exploration.checkpoint != "latest"
