"""The parts that the loop is assembled from.

A component is built from the run's `Settings`. It must be a pure function of its slot or view:
many proposals are under way at once, and resume runs them all again.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from archive.events import Attempt, Fault, Note, Standing
from evolver.engine.view import RunView
from evolver.text.sections import Section
from evolver.trials.objective import Objective

if TYPE_CHECKING:
    from evolver.engine.slot import Slot
    from evolver.engine.steering import SteeringSlot


@dataclass(frozen=True)
class Parents:
    shas: tuple[str, ...]  # the first is the one to edit; a second asks for a merge
    trace: int = 0


@dataclass(frozen=True, kw_only=True)
class Draft:
    """What a generator made: a source, or the fault that left it with none that is valid."""

    source: str | None
    parents: tuple[str, ...]
    generator: str
    intent: str = ""
    fault: Fault | None = None
    attempts: tuple[Attempt, ...] = ()
    notes: dict[str, Any] = field(default_factory=dict)  # JSON data


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """An evaluator's finding. The trials behind it are those that it ran through the slot."""

    rival: str | None = None  # whom the child was paired with, if anyone
    won: bool = True  # false where it fell short of the rival, or was dropped early
    gain: float | None = None  # over the rival, where the mean of the pairs would mislead
    score: float | None = None  # where neither its own mean nor the rival's plus gain will do
    exact: bool = True


@dataclass(frozen=True, kw_only=True)
class Directive:
    """A change of course. What is left at None stays as it is."""

    objective: Objective | None = None
    hints: tuple[str, ...] | None = None
    pinned: frozenset[str] | None = None
    banned: frozenset[str] | None = None
    repeats: Mapping[str, int] | None = None
    stop: str | None = None
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Advice:
    """What the LLM architect is told for one proposal, beside the parent and its evidence."""

    sections: Sequence[Section] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)  # JSON data, stored with the proposal
    model: str | None = None  # which of the architect's models is to write it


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


class Selector(Protocol):
    def survivors(self, pool: Sequence[Standing], count: int) -> Sequence[Standing]:
        """Choose from `pool`, which comes best first. The champion survives in any case."""


class Controller(Protocol):
    def stop_reason(self, view: RunView) -> str | None:
        """Asked before each proposal starts. Those already under way are still committed."""


@runtime_checkable
class Steering(Protocol):
    """What a controller may be as well."""

    async def steer(self, slot: SteeringSlot) -> Directive | None:
        """Called with each commit, before later proposals see it. `slot.view` includes it."""


@runtime_checkable
class CallsModels(Protocol):
    """A component that asks a model says so, so that the role is checked before the run."""

    @property
    def roles(self) -> tuple[str, ...]: ...


@dataclass(frozen=True, kw_only=True)
class Extension:
    """What a feature that is switched on adds to the loop."""

    parents: ParentPicker | None = None
    wrappers: Sequence[Callable[[Generator], Generator]] = ()
    advisors: Sequence[Advisor] = ()
    controllers: Sequence[Controller] = ()
    objective: Objective | None = None
