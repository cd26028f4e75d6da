"""Put the loop's parts together from the settings. A strategy is a set of defaults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from evolver.architect.extension import choose_model, deliberate, outside_generator, take_told
from evolver.architect.portfolio import Portfolio
from evolver.components.by_metric import ByMetric
from evolver.components.contest import ChampionContest
from evolver.components.controllers import Solved
from evolver.components.islands.extension import extend as explore
from evolver.components.remeasured import Remeasured
from evolver.components.rotation import Rotation
from evolver.engine.components import Components
from evolver.engine.interfaces import (
    Advisor,
    CallsModels,
    Contest,
    Evaluator,
    Generator,
    KeepsLines,
    ParentPicker,
    Steering,
)
from evolver.engine.services import Connected
from evolver.errors import BadInput
from evolver.goals.extension import extend as steer
from evolver.knowledge.extension import extend as remember
from evolver.models.request import Role
from evolver.runs import registry
from evolver.settings.groups import Settings
from evolver.settings.models import OFFLINE, is_local
from evolver.trials.objective import GradedScore, Objective
from evolver.trials.problem import Problem


class Strategy(NamedTuple):
    parents: str
    evaluator: str
    selector: str


STRATEGIES = {
    "racing": Strategy("champion", "racing", "top_k"),
    "generational": Strategy("softmax", "sample", "top_k"),
}

# In this order, so that the chosen model deliberates, and knows of the other islands.
_FEATURES = (remember, choose_model, explore, deliberate, steer, take_told)


def assemble(settings: Settings, problem: Problem) -> Components:
    chosen, outside = _names(settings), settings.architect.outside(settings.models)
    built: dict[str, list[Any]] = {
        kind: [registry.build(kind, name, settings) for name in names]
        for kind, names in chosen.items()
        if not (outside and kind == "generator")
    }
    parents, controllers = built["parents"][0], built["controller"]
    generators = [outside_generator(settings)] if outside else built["generator"]
    generator: Generator = Rotation(tuple(generators))
    if "agent" in chosen["generator"] and len(set(chosen["generator"])) > 1:
        generator = Portfolio(dict(zip(chosen["generator"], generators, strict=True)))
    advisors: list[Advisor] = []
    objective: Objective = GradedScore(problem.bounded, metric=problem.metric)
    for extend in _FEATURES:
        extension = extend(settings, problem)
        parents = extension.parents(parents) if extension.parents else parents
        objective = extension.objective or objective
        controllers += (*extension.controllers, *extension.steering)
        advisors += extension.advisors
        for wrap in extension.wrappers:
            generator = wrap(generator)
            generators.append(generator)

    evaluator: Evaluator = built["evaluator"][0]
    if problem.may_vary and settings.program.measurements != 1:
        evaluator = Remeasured(evaluator)
    if problem.metric:
        evaluator = ByMetric(evaluator)
    if problem.bounded and not (settings.goals.goal or settings.goals.require):
        controllers.append(Solved(len(problem.train_tasks)))
    parts = (*generators, *built["evaluator"], *controllers)
    callers = (part for part in parts if isinstance(part, CallsModels))
    roles = tuple(dict.fromkeys(role for part in callers for role in part.roles))
    return Components(
        parents=parents,
        generator=generator,
        advisors=advisors,
        contest=_contest(evaluator, parents),
        selector=built["selector"][0],
        controllers=[part for part in controllers if hasattr(part, "stop_reason")],
        steering=[part for part in controllers if isinstance(part, Steering)],
        connected=[part for part in (*parts, *advisors) if isinstance(part, Connected)],
        objective=objective,
        lookahead=settings.search.lookahead or _lookahead(roles, settings),
        adapts=settings.search.lookahead is None and "architect" in roles,
        roles=cast("tuple[Role, ...]", roles),
        names={kind: ",".join(names) for kind, names in chosen.items()},
    )


def _contest(evaluator: Evaluator, parents: ParentPicker) -> Contest:
    if isinstance(parents, KeepsLines):
        from evolver.components.islands.contest import IslandContest

        return IslandContest(evaluator, parents)
    return ChampionContest(evaluator)


def _lookahead(roles: Sequence[str], settings: Settings) -> int:
    """Deep enough to keep a remote model busy. With none, fresher parents are worth more."""
    if settings.architect.outside(settings.models):
        return 1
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
    writer = settings.architect.outside(settings.models) or ("offline" if offline else "architect")
    # These three would have no effect if the champion were always the parent.
    sampled = (search.selection_tau, search.selection_alpha, search.selector) != (None,) * 3
    return {
        "parents": [search.parents or ("softmax" if sampled else strategy.parents)],
        "generator": _listed(search.generators) or [writer],
        "evaluator": [search.evaluator or strategy.evaluator],
        "selector": [search.selector or strategy.selector],
        "controller": ["rejection_streak", *_listed(search.controller)],
    }


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]
