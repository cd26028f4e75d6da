"""The parts of one run's loop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from evolver.engine.interfaces import (
    Advisor,
    Contest,
    Controller,
    Generator,
    ParentPicker,
    Selector,
    Steering,
)
from evolver.engine.services import Connected, Services
from evolver.models.request import Role
from evolver.trials.objective import Objective


@dataclass(frozen=True, kw_only=True)
class Components:
    parents: ParentPicker
    generator: Generator
    advisors: Sequence[Advisor]
    contest: Contest
    selector: Selector
    controllers: Sequence[Controller]
    steering: Sequence[Steering]
    connected: Sequence[Connected]
    objective: Objective
    lookahead: int  # the most proposals under way
    adapts: bool = False  # the plan may choose fewer
    roles: tuple[Role, ...]  # the models that these parts call
    names: dict[str, str]

    def connect(self, services: Services) -> None:
        for part in self.connected:
            part.connect(services)
