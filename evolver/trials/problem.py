"""What is being evolved, and how it is scored. A new kind of candidate is a new `Problem`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, cast

from evolver.grading.grade import Diagnosis, Grade, Grader
from evolver.grading.metrics import SetMetric
from evolver.models.meter import Meter
from evolver.models.request import Role
from evolver.tasks.task import Splits, Task
from evolver.trials.host import Offer
from loaders.contract import Contract, Outcome


class Analyst(Protocol):
    @property
    def identity(self) -> Any: ...

    @property
    def roles(self) -> tuple[str, ...]: ...

    async def examine(self, task: Task, outcome: Outcome, grade: Grade, meter: Meter) -> Diagnosis:
        """Called for every trial on the train split, and on no other."""


def _no_flags(source: str) -> Sequence[str]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Problem:
    seed: str  # valid source
    contract: Contract
    splits: Splits
    grader: Grader
    grader_reason: str = ""
    metric: SetMetric | None = None  # of a whole set, in place of the mean score
    analyst: Analyst | None = None
    description: str = ""
    warning: str = ""  # about the inputs, told before anything is spent
    bounded: bool = True  # scores lie between 0 and 1, and a failure scores 0
    roles: tuple[str, ...] = ("worker",)  # that candidates call
    offer: Offer = field(default_factory=Offer)  # what else they may ask of their host
    parallel_trials: int | None = None  # a limit, for candidates that compute rather than wait
    runtime: Literal["ours", "evaluator", "agent"] = "ours"  # whose code runs a candidate
    rerun: bool = True  # false where a replay must take trials from the journal as they are
    minimize: bool = False  # the evaluator's measure is a cost, and a score is its negative
    flags: Callable[[str], Sequence[str]] = _no_flags  # reasons to distrust a source
    has_seen: Callable[[str, Task], bool] | None = None  # whether a source quotes a train task
    references: Mapping[str, str] = field(default_factory=dict)  # frozen files, most useful first
    grants: Sequence[str] = ()  # the flags by which the user has widened the sandbox
    trial_run: bool = False  # a child that fails its first trial is rejected, and so repaired
    warm_start: bool = False  # a child is given the best answer so far
    export: Callable[[Path, str], None] | None = None  # writes a source as a folder and a patch

    @property
    def may_vary(self) -> bool:
        """A user's evaluator may give another score each time, as a timer does."""
        return self.runtime == "evaluator"

    def measured(self, score: float) -> float:
        """A score in the user's own measure, or the other way round."""
        return 0.0 - score if self.minimize else score

    def upwards(self, outcome: Outcome) -> Outcome:
        """With a score of which more is better, as all the rest of the engine expects."""
        if not (self.minimize and "score" in outcome.metrics):
            return outcome
        return replace(outcome, metrics={**outcome.metrics, "score": -outcome.metrics["score"]})

    @cached_property
    def train_tasks(self) -> Mapping[str, Task]:
        """By digest, so each distinct task once."""
        return {task.digest: task for task in self.splits.train}

    @cached_property
    def sealed(self) -> Problem:
        """As the search's components see it."""
        return replace(self, splits=Splits(self.splits.train))


@dataclass(frozen=True)
class Inputs:
    """A seed and tasks that come from memory or from a run's journal, and not from files."""

    seed: str
    splits: Splits
    stored: bool = False  # from a journal, which then gives the rest too
    folder: Path | None = None  # the run's
    suffix: str = ""
    contract: Any = None  # its identity as the run began


def trial_roles(problem: Problem) -> tuple[Role, ...]:
    """The models that a trial may call."""
    analyst = problem.analyst.roles if problem.analyst else ()
    roles = dict.fromkeys((*problem.roles, *problem.grader.roles, *analyst))
    return cast("tuple[Role, ...]", tuple(roles))
