"""The parts of one run's loop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from evolver.engine.interfaces import (
    Advisor,
    Controller,
    Evaluator,
    Generator,
    ParentPicker,
    Selector,
    Steering,
)
from evolver.models.request import Role
from evolver.trials.objective import Objective


@dataclass(frozen=True, kw_only=True)
class Components:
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
