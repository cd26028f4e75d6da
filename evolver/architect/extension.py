"""What the architect's options add to the loop. Each is imported only where it is on."""

from __future__ import annotations

from evolver.engine.interfaces import Advisor, Extension
from evolver.errors import BadInput
from evolver.settings.groups import Settings
from evolver.settings.models import OFFLINE
from evolver.trials.problem import Problem


def choose_model(settings: Settings, problem: Problem) -> Extension:
    return Extension(advisors=_model_choice(settings))


def deliberate(settings: Settings, problem: Problem) -> Extension:
    if not settings.exploration.deliberate:
        return Extension()
    if settings.models.model("architect") == OFFLINE:
        raise BadInput("--deliberate needs a language model: name one with --architect-model")
    from evolver.architect.deliberation import Deliberation
    from evolver.architect.verdicts import Verdicts

    return Extension(advisors=[Deliberation(settings)], steering=[Verdicts()])


def _model_choice(settings: Settings) -> list[Advisor]:
    models = tuple(dict.fromkeys(settings.models.architect_models))
    weights = settings.exploration.architect_weights
    if len(models) < 2 and not weights:
        return []
    if OFFLINE in models:
        raise BadInput(
            "offline cannot be one of several architect models, or have a weight; "
            "to use it beside a model, give --generators architect,offline"
        )
    from evolver.architect.bandit import Bandit, FixedOdds

    return [FixedOdds(models, weights) if weights else Bandit(models)]
