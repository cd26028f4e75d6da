"""What components and the engine hand to each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from archive.events import Attempt, Fault, Note
from archive.trials import Evidence, Trial
from evolver.tasks.task import Task
from evolver.text.sections import Section
from evolver.trials.objective import Objective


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
    shown: tuple[str, ...] = ()  # the digests of the tasks that its author was shown
    flags: tuple[str, ...] = ()  # reasons for distrust that only its generator knows


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """An evaluator's finding. The trials behind it are those that it ran through the slot."""

    rival: str | None = None  # whom the child was paired with, if anyone
    won: bool = True  # false where it fell short of the rival, or was dropped early
    gain: float | None = None  # over the rival, where the mean of the pairs would mislead
    score: float | None = None  # where neither its own mean nor the rival's plus gain will do
    exact: bool = True
    reason: str = ""  # why it lost, where its results alone do not tell
    common: tuple[str, ...] = ()  # for the seed: the common tasks, if not all those that it ran


@dataclass(frozen=True, kw_only=True)
class Child:
    """A draft that has been through the chain, and perhaps through an evaluation."""

    draft: Draft
    sha: str | None = None
    fingerprint: str | None = None  # of a valid source
    flags: tuple[str, ...] = ()
    evaluation: Evaluation | None = None
    judged_by: int = 0  # the version of the objective


@dataclass(frozen=True, kw_only=True)
class Directive:
    """A change of course. What is left at None stays as it is."""

    objective: Objective | None = None
    hints: tuple[str, ...] | None = None
    pinned: frozenset[str] | None = None
    provisional: frozenset[str] | None = None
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


@dataclass(frozen=True)
class Case:
    """A train task, and how a candidate did on it."""

    task: Task
    trial: Trial
    evidence: Evidence
    seconds: float = 0.0  # that the trial took
