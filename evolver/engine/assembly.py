"""Put the loop's parts together from the settings. A strategy is a set of defaults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from evolver.components.rotation import Rotation
from evolver.engine import registry
from evolver.engine.interfaces import (
    Advisor,
    CallsModels,
    Controller,
    Evaluator,
    Generator,
    ParentPicker,
    Selector,
    Steering,
)
from evolver.engine.objective import GradedScore, Objective
from evolver.engine.problem import Problem
from evolver.errors import BadInput
from evolver.exploration.extension import extend as explore
from evolver.goals.extension import extend as steer
from evolver.knowledge.extension import extend as remember
from evolver.models.request import Role
from evolver.settings.groups import Settings
from evolver.settings.models import OFFLINE, is_local


class Strategy(NamedTuple):
    parents: str
    evaluator: str
    selector: str


STRATEGIES = {
    "racing": Strategy("champion", "racing", "top_k"),
    "generational": Strategy("softmax", "sample", "top_k"),
}

_FEATURES = (remember, explore, steer)


@dataclass(frozen=True, kw_only=True)
class Assembly:
    parents: ParentPicker
    generator: Generator
    advisors: Sequence[Advisor]
    evaluator: Evaluator
    selector: Selector
    controllers: Sequence[Controller]
    steering: Sequence[Steering]
    objective: Objective
    lookahead: int
    roles: tuple[Role, ...]  # the models that these parts call
    names: dict[str, str]


def assemble(settings: Settings, problem: Problem) -> Assembly:
    chosen = _names(settings)
    built: dict[str, list[Any]] = {
        kind: [registry.build(kind, name, settings) for name in names]
        for kind, names in chosen.items()
    }
    parents, controllers = built["parents"][0], built["controller"]
    generators = built["generator"]
    generator: Generator = Rotation(tuple(generators))
    advisors: list[Advisor] = []
    objective: Objective = GradedScore(problem.bounded)
    for extend in _FEATURES:
        extension = extend(settings, problem)
        parents, objective = extension.parents or parents, extension.objective or objective
        controllers += extension.controllers
        advisors += extension.advisors
        for wrap in extension.wrappers:
            generator = wrap(generator)
            generators.append(generator)

    parts = (*generators, *built["evaluator"], *controllers)
    callers = (part for part in parts if isinstance(part, CallsModels))
    roles = tuple(dict.fromkeys(role for part in callers for role in part.roles))
    return Assembly(
        parents=parents,
        generator=generator,
        advisors=advisors,
        evaluator=built["evaluator"][0],
        selector=built["selector"][0],
        controllers=controllers,
        steering=[part for part in controllers if isinstance(part, Steering)],
        objective=objective,
        lookahead=settings.search.lookahead or _lookahead(roles, settings),
        roles=cast("tuple[Role, ...]", roles),
        names={kind: ",".join(names) for kind, names in chosen.items()},
    )


def _lookahead(roles: Sequence[str], settings: Settings) -> int:
    """Deep enough to keep a remote model busy. With none, fresher parents are worth more."""
    worker = settings.models.worker_model
    if not (roles or (worker and not is_local(worker))):
        return 4
    return 8 if settings.goals.goal else 36  # or most of a round would start under the last goal


def _names(settings: Settings) -> Mapping[registry.Kind, list[str]]:
    search = settings.search
    if search.strategy not in STRATEGIES:
        known = ", ".join(STRATEGIES)
        raise BadInput(f"no strategy is called {search.strategy!r}; there are: {known}")
    strategy = STRATEGIES[search.strategy]
    offline = settings.models.model("architect") == OFFLINE
    # These three would have no effect if the champion were always the parent.
    sampled = (search.selection_tau, search.selection_alpha, search.selector) != (None,) * 3
    return {
        "parents": [search.parents or ("softmax" if sampled else strategy.parents)],
        "generator": _listed(search.generators) or ["offline" if offline else "architect"],
        "evaluator": [search.evaluator or strategy.evaluator],
        "selector": [search.selector or strategy.selector],
        "controller": ["rejection_streak", *_listed(search.controller)],
    }


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]
