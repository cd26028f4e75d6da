"""Put the loop's parts together from the settings. A strategy is a set of defaults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from evolver.components.rotation import Rotation
from evolver.engine import registry
from evolver.engine.interfaces import (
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
from evolver.models.request import Role
from evolver.settings.groups import Settings
from evolver.settings.models import is_local


class Strategy(NamedTuple):
    parents: str
    evaluator: str
    selector: str


STRATEGIES = {
    "racing": Strategy("champion", "racing", "top_k"),
    "generational": Strategy("softmax", "sample", "top_k"),
}


@dataclass(frozen=True, kw_only=True)
class Assembly:
    parents: ParentPicker
    generator: Generator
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
    callers = (part for parts in built.values() for part in parts if isinstance(part, CallsModels))
    roles = tuple(dict.fromkeys(role for part in callers for role in part.roles))
    return Assembly(
        parents=built["parents"][0],
        generator=Rotation(built["generator"]),
        evaluator=built["evaluator"][0],
        selector=built["selector"][0],
        controllers=built["controller"],
        steering=[part for part in built["controller"] if isinstance(part, Steering)],
        objective=GradedScore(problem.bounded),
        lookahead=settings.search.lookahead or _lookahead(roles, settings),
        roles=cast("tuple[Role, ...]", roles),
        names={kind: ",".join(names) for kind, names in chosen.items()},
    )


def _lookahead(roles: Sequence[str], settings: Settings) -> int:
    """Deep enough to keep a remote model busy. With none, fresher parents are worth more."""
    worker = settings.models.worker_model
    return 28 if roles or (worker and not is_local(worker)) else 4


def _names(settings: Settings) -> Mapping[registry.Kind, list[str]]:
    search = settings.search
    if search.strategy not in STRATEGIES:
        known = ", ".join(STRATEGIES)
        raise BadInput(f"no strategy is called {search.strategy!r}; there are: {known}")
    strategy = STRATEGIES[search.strategy]
    offline = settings.models.architect_models[0] == "offline"
    sampled = search.selection_tau is not None or search.selection_alpha is not None
    return {
        "parents": [search.parents or ("softmax" if sampled else strategy.parents)],
        "generator": _listed(search.generators) or ["offline" if offline else "architect"],
        "evaluator": [search.evaluator or strategy.evaluator],
        "selector": [search.selector or strategy.selector],
        "controller": ["rejection_streak", *_listed(search.controller)],
    }


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]
