"""What this adds to the loop."""

from __future__ import annotations

from evolver.engine.interfaces import Advisor, Extension
from evolver.engine.problem import Problem
from evolver.settings.groups import Settings


def extend(settings: Settings, problem: Problem) -> Extension:
    return Extension(advisors=_model_choice(settings))


def _model_choice(settings: Settings) -> list[Advisor]:
    models = tuple(dict.fromkeys(settings.models.architect_models))
    weights = settings.exploration.architect_weights
    if len(models) < 2 and not weights:
        return []
    from evolver.exploration.bandit import Bandit, FixedOdds

    return [FixedOdds(models, weights) if weights else Bandit(models)]
