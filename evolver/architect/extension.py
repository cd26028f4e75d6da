"""What the architect's options add to the loop. Each is imported only where it is on."""

from __future__ import annotations

from evolver.engine.interfaces import Advisor, Extension, Generator
from evolver.errors import BadInput
from evolver.settings.groups import Settings
from evolver.settings.models import EXTERNAL, OFFLINE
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


def take_told(settings: Settings, problem: Problem) -> Extension:
    from evolver.architect.outside.told import Receipts, Told

    return Extension(wrappers=[Told], steering=[Receipts()])


def outside_generator(settings: Settings) -> Generator:
    """Where the run does not write its own children."""
    from evolver.architect.outside.command import CommandArchitect
    from evolver.architect.outside.told import External

    external = settings.models.architect_model == EXTERNAL
    flag = f"--architect-model {EXTERNAL}" if external else "--architect-command"
    if external and settings.architect.architect_command is not None:
        raise BadInput(f"give either {flag} or --architect-command")
    if settings.search.generators:
        raise BadInput(f"{flag} writes every child, so --generators cannot be given too")
    if external and (settings.search.lookahead or 1) > 1:
        raise BadInput(f"{flag} asks for one child at a time, so --lookahead must be 1")
    return External(settings) if external else CommandArchitect(settings)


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
