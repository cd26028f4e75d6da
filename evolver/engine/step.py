"""What a commit changed in the view, beyond what its events say. Resume folds these."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from archive.usage import Usage
from evolver.engine.view import Marks, RunView

# The fields of a view that are stored whole when they change, and how JSON's form becomes theirs.
WHOLE: dict[str, Any] = {
    "temperature": float,
    "trials": int,
    "writing": Usage._make,
    "common": tuple,
    "survivors": tuple,
    "population": tuple,
    "hints": tuple,
    "pinned": frozenset,
    "provisional": frozenset,
    "banned": frozenset,
    "repeats": dict,
    "stop": lambda stop: stop and tuple(stop),
}


@dataclass(kw_only=True)
class Step:
    """JSON data. A later release may add fields, with defaults."""

    fingerprint: str | None = None  # of the new candidate
    marks: dict[str, Marks] = field(default_factory=dict)  # new or changed, by candidate
    remarked: bool = False  # those are all the marks that there are
    trial_costs: dict[str, Sequence[float]] = field(default_factory=dict)
    whole: dict[str, Any] = field(default_factory=dict)
    paid: Sequence[str] = ()  # the calls that its cost is for
    objective_by: Sequence[int] | None = None  # if that changed: the steering to ask for it again
    under_way: Sequence[int] = ()  # for each later proposal that had started, the commit before it
    refusal: str | None = None  # why no more were being started


def difference(before: RunView, after: RunView, touched: Iterable[str] | None) -> Step:
    """`touched` are the candidates that were measured; None where any mark may have changed."""
    marks = dict(after.marks)
    if touched is not None:
        found = ((sha, _changed(before.marks.get(sha, {}), marks.get(sha, {}))) for sha in touched)
        marks = {sha: changed for sha, changed in found if changed}
    whole = {
        name: sorted(value) if isinstance(value, frozenset) else value
        for name in WHOLE
        if (value := getattr(after, name)) != getattr(before, name) or not before.proposals
    }
    return Step(
        marks=marks,
        remarked=touched is None,
        trial_costs={sha: after.trial_costs[sha] for sha in marks if sha in after.trial_costs},
        whole=whole,
    )


def _changed(old: Marks, new: Marks) -> Marks:
    return {task: mark for task, mark in new.items() if old.get(task) != mark}
