"""What exploration adds to the loop. Each part is imported only where it is switched on."""

from __future__ import annotations

from dataclasses import replace

from evolver.engine.interfaces import Advisor, Extension
from evolver.engine.problem import Problem
from evolver.errors import BadInput
from evolver.settings.groups import Settings
from evolver.settings.models import OFFLINE


def extend(settings: Settings, problem: Problem) -> Extension:
    lines = _lines(settings)
    # In this order, so that the chosen model deliberates, and knows of the other traces.
    advisors, controllers = [*_model_choice(settings), *lines.advisors], [*lines.controllers]
    if settings.exploration.deliberate:
        if settings.models.model("architect") == OFFLINE:
            raise BadInput("--deliberate needs a language model: name one with --architect-model")
        from evolver.exploration.deliberation import Deliberation
        from evolver.exploration.verdicts import Verdicts

        advisors.append(Deliberation(settings))
        controllers.append(Verdicts())
    return replace(lines, advisors=advisors, controllers=controllers)


def _lines(settings: Settings) -> Extension:
    chosen = settings.exploration
    if chosen.traces == 1 and chosen.checkpoint == "latest":
        return Extension()
    from evolver.exploration.checkpoints import Checkpoints
    from evolver.exploration.diversity import Diversity
    from evolver.exploration.merging import Merging
    from evolver.exploration.parents import TracePicker

    return Extension(
        parents=TracePicker(settings),
        wrappers=[Merging],
        advisors=[Diversity(chosen)],
        controllers=[Checkpoints(chosen)],
    )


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
    from evolver.exploration.bandit import Bandit, FixedOdds

    return [FixedOdds(models, weights) if weights else Bandit(models)]
