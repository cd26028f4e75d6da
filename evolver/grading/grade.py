"""The interface of a grader."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from evolver.models.meter import Meter
from evolver.tasks.task import Task
from loaders.contract import Outcome


@dataclass(frozen=True)
class Grade:
    score: float  # higher is better; 1 is right and 0 is wrong, for graders of answers
    feedback: str = ""  # for the architect, who sees it on the train split alone
    metrics: Mapping[str, float] = field(default_factory=dict)  # `partial` breaks ties
    detail: Mapping[str, Any] = field(default_factory=dict)  # JSON data, kept with the trial
    graded: bool = True  # false when the judge gave nothing usable


@dataclass(frozen=True)
class Diagnosis:
    mode: str = ""  # the kind of failure; empty for none
    detail: Mapping[str, Any] = field(default_factory=dict)  # JSON data, kept with the trial
    metrics: Mapping[str, float] = field(default_factory=dict)


class Grader(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def brief(self) -> str:
        """How it grades, for the architect."""

    @property
    def identity(self) -> Any:
        """JSON data that differs whenever the same answer could get another grade."""

    @property
    def roles(self) -> tuple[str, ...]:
        """The model roles that it calls."""

    async def grade(self, task: Task, outcome: Outcome, meter: Meter) -> Grade:
        """Grade an outcome whose status is `answered`."""
