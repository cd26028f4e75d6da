"""All that an architect may know of a run: its train split alone, as of one slot's view.

A prompt is an excerpt of this, an agent's tools read it, and an outside agent gets it as a folder.
The seal is kept here: every result is reached through the view's marks, which are of train tasks,
and of a standing only what was measured is passed on, never the search's estimate.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from archive.calls import Call
from archive.events import Proposal
from evolver.engine.slot import Case, Slot
from evolver.engine.view import Marks
from evolver.tasks.task import Task
from evolver.text.numbers import score
from evolver.trials.objective import Mark, is_tie

Outcome = Literal["champion", "kept", "dropped", "duplicate", "rejected"]

REACH = 200  # the latest proposals that a prompt looks through, so that its cost does not grow


@dataclass(frozen=True)
class Result:
    """A candidate on the tasks that it has run."""

    tasks: int
    mean: float | None  # None if it has no score on one of them
    right: int | None  # where each task is either right or wrong
    tokens: float


@dataclass(frozen=True)
class Comparison:
    """Two candidates on the tasks that both have run. Tasks are given by their digests."""

    common: tuple[str, ...]
    fixed: tuple[str, ...]  # on which the first does better
    broken: tuple[str, ...]
    own: Result
    other: Result

    @property
    def lead(self) -> int:
        """1 if the first is ahead on the mean, -1 if it is behind, and 0 for a tie."""
        return _order(self.own.mean, self.other.mean)


class Dossier:
    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self.view = slot.view
        self.problem = slot.problem
        self.tasks: Mapping[str, Task] = slot.problem.train_tasks
        self.lower_is_better = slot.problem.minimize and not slot.view.objective.version
        self._tried: dict[str, dict[str, Mark]] = {}

    def name(self, sha: str) -> str:
        """By the proposal that made it, as in `#12`. The seed is `#0`."""
        made = self.view.candidates.get(sha)
        return f"#{made.number}" if made else "the draft"

    def task_name(self, task: str) -> str:
        """By its place in the train split, as in `t17`, since ids may repeat."""
        return f"t{self._places[task]}"

    def task_named(self, name: str) -> str | None:
        return next((task for task in self.tasks if self.task_name(task) == name), None)

    def in_order(self, tasks: Iterable[str]) -> list[str]:
        return sorted(tasks, key=self._places.__getitem__)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {task: place for place, task in enumerate(self.tasks, 1)}

    def source(self, sha: str) -> str:
        return self._slot.source(sha)

    def marks(self, sha: str) -> Marks:
        committed = self.view.marks.get(sha, {})
        if (typical := self.remeasured(sha)) is not None:
            return {task: mark._replace(value=typical) for task, mark in committed.items()}
        return {**committed, **self._tried[sha]} if sha in self._tried else committed

    def remeasured(self, sha: str) -> float | None:
        """Where the score on a lone task varies: the figure from its repeats, as the log has it."""
        standing = self.view.standings.get(sha)
        if len(self.tasks) > 1 or not (self.problem.may_vary and standing and standing.exact):
            return None
        first = next((mark.value for mark in self.view.marks.get(sha, {}).values()), None)
        if first is None or standing.measured is None or not _order(first, standing.measured):
            return None
        return float(score(standing.measured, bounded=False))

    async def run(self, sha: str, tasks: Sequence[str]) -> None:
        """Measure `sha` on these tasks too. It is paid for by this proposal."""
        marks = await self._slot.measure(sha, [self.tasks[task] for task in tasks])
        self._tried.setdefault(sha, {}).update(zip(tasks, marks, strict=True))

    def case(self, sha: str, task: str) -> Case:
        return self._slot.case(task, self.marks(sha)[task])

    def calls(self, case: Case) -> Sequence[Call]:
        """What the worker was asked and said."""
        return self._slot.calls(case.trial)

    def falls_short(self, mark: Mark) -> bool:
        return mark.falls_short(self.problem.bounded)

    def failed(self, sha: str) -> list[str]:
        return sorted(task for task, mark in self.marks(sha).items() if self.falls_short(mark))

    def passed(self, sha: str) -> list[str]:
        return sorted(task for task, mark in self.marks(sha).items() if not self.falls_short(mark))

    def result(self, sha: str, tasks: Iterable[str] | None = None) -> Result:
        known = self.marks(sha)
        marks = [known[task] for task in (known if tasks is None else tasks)]
        values = [mark.value for mark in marks if mark.value is not None]
        scored = bool(marks) and len(values) == len(marks)
        binary = scored and self.problem.bounded and set(values) <= {0, 1}
        return Result(
            tasks=len(marks),
            mean=math.fsum(value / len(values) for value in values) if scored else None,
            right=values.count(1) if binary else None,
            tokens=math.fsum(mark.tokens for mark in marks) / max(1, len(marks)),
        )

    def compare(self, sha: str, other: str) -> Comparison:
        own, theirs = self.marks(sha), self.marks(other)
        order = {t: _order(own[t].value, theirs[t].value) for t in sorted(own) if t in theirs}
        return Comparison(
            common=tuple(order),
            fixed=tuple(task for task, sign in order.items() if sign > 0),
            broken=tuple(task for task, sign in order.items() if sign < 0),
            own=self.result(sha, order),
            other=self.result(other, order),
        )

    def unanswered(self, sha: str) -> list[Case]:
        """Where it crashed, timed out or in another way gave no answer."""
        marks = self.marks(sha)
        lost = (task for task in sorted(marks) if not marks[task].value)
        dead = (task for task in lost if self._slot.trial(marks[task].trial).status != "answered")
        return [self.case(sha, task) for task in dead]

    def plateau(self) -> Counter[Outcome]:
        """What became of the children since the last that won by a measured gain, within reach."""
        since: Counter[Outcome] = Counter()
        for made in reversed(self.view.proposals[-REACH:]):
            if not made.parents:
                continue
            fate = outcome(made)
            won = made.sha if fate in ("champion", "kept") else None
            if won and self.compare(won, made.parents[0]).lead > 0:
                break
            since[fate] += 1
        return since


def outcome(made: Proposal) -> Outcome:
    """What became of a proposal when it was committed."""
    if made.fate != "accepted":
        return made.fate
    if made.champion == made.sha:
        return "champion"
    return "kept" if made.standing and made.standing.won and not made.flags else "dropped"


def _order(own: float | None, other: float | None) -> int:
    """Having no score is worse than any score."""
    if own is None or other is None:
        return (own is not None) - (other is not None)
    if is_tie(own, other):
        return 0
    return 1 if own > other else -1
