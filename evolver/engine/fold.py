"""The view of a run, from its committed events and their steps. Nothing is derived again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from archive.events import Event, Generation, Leg, Note, Proposal, Regraded, Standing
from archive.journal import Journal
from archive.usage import Usage
from evolver.engine.step import WHOLE, Step
from evolver.engine.view import Marks, RunView
from evolver.trials.objective import Mark, Objective


@dataclass
class Commit:
    position: int
    seconds: float
    head: Proposal | Regraded
    rest: list[Event] = field(default_factory=list)  # up to the next commit


def commits(journal: Journal) -> Iterator[Commit]:
    latest = None
    for position, at, event in journal.entries():
        if isinstance(event, Proposal) or (latest and isinstance(event, Regraded)):
            if latest:
                yield latest
            latest = Commit(position, at, event)
        elif latest:
            latest.rest.append(event)
    if latest:
        yield latest


class Fold:
    """It gathers in place, since a copy of the view at each commit would take quadratic time."""

    def __init__(self, empty: RunView) -> None:
        self.objective: Objective = empty.objective
        self.paid: set[str] = set()
        self._empty = empty
        self._plain: dict[str, Any] = {"spent": Usage()}
        self._proposals: list[Proposal] = []
        self._notes: list[Note] = []
        self._candidates: dict[str, Proposal] = {}
        self._standings: dict[str, Standing] = {}
        self._marks: dict[str, Marks] = {}
        self._visits: Counter[str] = Counter()
        self._fingerprints: dict[str, str] = {}
        self._trial_costs: dict[str, Usage] = {}

    def take_events(self, commit: Commit) -> None:
        head = commit.head
        spent = self._plain["spent"].plus(head.cost)
        self._plain |= {"champion": head.champion, "spent": spent, "seconds": commit.seconds}
        self._standings |= {standing.sha: standing for standing in head.standings}
        self._notes += _own_notes(commit.rest)
        if isinstance(head, Proposal):
            self._proposals.append(head)
            self._visits.update(set(head.parents))
            if head.fate == "accepted" and head.sha:
                self._candidates[head.sha] = head

    def take_step(self, commit: Commit, step: Step) -> None:
        if step.fingerprint:
            self._fingerprints[step.fingerprint] = self._proposals[-1].sha or ""
        if step.remarked:
            self._marks = {}
        for sha, marks in step.marks.items():
            fresh = {task: Mark(*mark) for task, mark in marks.items()}
            self._marks[sha] = {**self._marks.get(sha, {}), **fresh}
        self._trial_costs |= {sha: Usage._make(cost) for sha, cost in step.trial_costs.items()}
        self._plain |= {name: WHOLE[name](value) for name, value in step.whole.items()}
        if any(isinstance(event, Leg) and not event.continues for event in commit.rest):
            self._plain["stop"] = None  # wider limits overrule a stop that came before them
        self.paid.update(step.paid)

    def view(self) -> RunView:
        return replace(
            self._empty,
            objective=self.objective,
            proposals=tuple(self._proposals),
            notes=tuple(self._notes),
            candidates=dict(self._candidates),
            standings=dict(self._standings),
            marks=dict(self._marks),
            visits=dict(self._visits),
            fingerprints=dict(self._fingerprints),
            trial_costs=dict(self._trial_costs),
            **self._plain,
        )


def _own_notes(events: Sequence[Event]) -> Iterator[Note]:
    """Those of the commit itself, and not what was added to the run after it ended."""
    for event in events:
        if isinstance(event, Note):
            yield event
        elif not isinstance(event, Generation):
            return
