"""The parts that the loop is assembled from.

A component is built from the run's `Settings`. It must be a pure function of its slot or view:
many proposals are under way at once, and resume makes those again that were not committed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from archive.events import Standing
from evolver.engine.slot import Slot
from evolver.engine.values import Advice, Child, Directive, Draft, Evaluation, Parents
from evolver.engine.view import RunView
from evolver.trials.objective import Objective

__all__ = [
    "Advice",
    "Advisor",
    "CallsModels",
    "Child",
    "Contest",
    "Controller",
    "Directive",
    "Draft",
    "Evaluation",
    "Evaluator",
    "Extension",
    "Generator",
    "KeepsLines",
    "ParentPicker",
    "Parents",
    "Restores",
    "RunView",
    "Selector",
    "Slot",
    "Steering",
    "Trims",
]


class Advisor(Protocol):
    async def advise(self, slot: Slot, parents: Parents) -> Advice: ...


class ParentPicker(Protocol):
    def pick(self, slot: Slot) -> Parents: ...


@runtime_checkable
class KeepsLines(Protocol):
    """What a parent picker may be as well."""

    def rival(self, view: RunView, parents: Parents) -> str:
        """The best of the line that a child of these parents joins. Line 0 is the champion's."""


class Generator(Protocol):
    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        """The engine validates whatever comes back, and drops duplicates."""


class Evaluator(Protocol):
    async def evaluate(self, slot: Slot, sha: str) -> Evaluation:
        """Run trials with `slot.measure`. The seed comes first, with an empty view."""


@runtime_checkable
class Trims(Protocol):
    """What an evaluator may be as well."""

    async def trim(self, slot: Slot, child: Child) -> Child | None:
        """The child with only some of its edits, to be evaluated before the whole."""


class Contest(Protocol):
    """Whom a child has to beat, and how often it is evaluated to find out."""

    def rival(self, view: RunView, parents: Parents) -> str: ...

    async def hold(self, slot: Slot, child: Child) -> Child:
        """The child with its evaluation, or a variant of it that is to be committed instead."""


class Selector(Protocol):
    def survivors(self, pool: Sequence[Standing], count: int) -> Sequence[Standing]:
        """Choose from `pool`, which comes best first. The champion survives in any case."""


class Controller(Protocol):
    def stop_reason(self, view: RunView) -> str | None:
        """Asked before each proposal starts. Those already under way are still committed."""


@runtime_checkable
class Steering(Protocol):
    async def steer(self, slot: Slot) -> Directive | None:
        """Called with each commit, before later proposals see it. `slot.view` includes it.

        An objective cannot be stored, so resume asks again at each commit where one was set.
        """


@runtime_checkable
class Restores(Protocol):
    """Steering that can make its objective again from its notes, and so is not asked again."""

    def restore(self, view: RunView) -> Objective | None: ...


@runtime_checkable
class CallsModels(Protocol):
    """A component that asks a model says so, so that the role is checked before the run."""

    @property
    def roles(self) -> tuple[str, ...]: ...


@dataclass(frozen=True, kw_only=True)
class Extension:
    """What a feature that is switched on adds to the loop."""

    parents: Callable[[ParentPicker], ParentPicker] | None = None  # given the one so far
    wrappers: Sequence[Callable[[Generator], Generator]] = ()
    advisors: Sequence[Advisor] = ()
    controllers: Sequence[Controller] = ()
    steering: Sequence[Steering] = ()
    objective: Objective | None = None
