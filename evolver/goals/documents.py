"""What the stages of the loop hand on, in a form that a model or a person can write."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evolver.errors import BadInput
from evolver.goals.conditions import parse

Strategy = Literal["explore", "exploit", "balance"]
Name = Annotated[str, Field(pattern=r"^\w{1,60}$")]
Words = Annotated[str, Field(max_length=2000)]


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def read(cls, text: str, **fixed: Any) -> Self:
        """From JSON or YAML, with `fixed` in place of what the text says. Raises `BadInput`."""
        what = f"the {cls.__name__.lower()}"
        try:
            data = _load(text)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise BadInput(f"{what} is not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(data, dict):
            raise BadInput(f"{what} must be a mapping with {', '.join(cls.model_fields)}")
        try:
            return cls.model_validate(data | fixed)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise BadInput(f"{what}'s `{where}` is wrong: {first['msg']}") from None

    def data(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def text(self) -> str:
        return yaml.safe_dump(self.data(), sort_keys=False, allow_unicode=True, width=96)


def _load(text: str) -> object:
    with suppress(ValueError):
        return json.loads(text)
    return yaml.safe_load(text)


class Analysis(Document):
    """The Analyzer's conclusions. The figures behind them are not for editing."""

    trend: Literal["new", "rising", "flat"]
    bottleneck: Words = ""  # the metric or measure that holds the champion back
    gaming: tuple[Words, ...] = ()
    remarks: Words = ""  # a reviewer's, for the planner


class GoalPlan(Document):
    strategy: Strategy = "balance"
    description: Words  # for the architect
    measures: dict[Name, Words]  # what the scorer is to measure, each from 0 to 1
    weights: dict[Name, Annotated[float, Field(ge=0, le=1e6)]]
    constraints: tuple[str, ...] = ()  # a task that breaks one earns nothing
    targets: tuple[str, ...] = ()  # on means; the goal is met when all hold
    open_ended: bool = False  # more is always better, so meeting the targets ends nothing
    unmeasured: tuple[Words, ...] = ()  # parts of the goal that no measure covers

    def checked(self, metrics: Collection[str]) -> Self:
        if odd := sorted(self.weights.keys() ^ self.measures.keys()):
            raise BadInput(f"{odd[0]!r} must be in both `measures` and `weights`, or in neither")
        if not sum(self.weights.values()):
            raise BadInput("at least one weight must be above 0")
        for text in (*self.constraints, *self.targets):
            parse(text).check_name({*metrics, *self.measures})
        return self

    def blend(self, measures: Mapping[str, float]) -> float:
        weights = self.weights
        return sum(weights[name] * measures[name] for name in weights) / sum(weights.values())

    def with_constraint(self, text: str) -> Self:
        constraints = tuple(dict.fromkeys((*self.constraints, text)))
        return self.model_copy(update={"constraints": constraints})
