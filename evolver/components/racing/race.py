"""One child against one rival, a batch of tasks at a time.

Where tasks are mostly right or wrong, a `Record` says what the child's results are worth. Where
scores are graded there is none, and the plain differences from the rival's scores decide.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from evolver.components.racing import course
from evolver.components.racing.record import ALIKE, Record
from evolver.engine.interfaces import Slot
from evolver.engine.scoring import lead, mean_value
from evolver.engine.view import Marks
from evolver.tasks.task import Task

_FEWEST_FOR_A_RECORD = 12  # tasks; shares of mended and broken ones mean nothing on fewer
_FAILURES_A_SUCCESS = 5  # at the start of a race
_OUTSIDE = 200  # trials that a child is worth, where we do not see what it cost to write

_FIRST_BATCH = 4  # where scores are graded, and so each says much
_LEAST_BATCH, _MOST_BATCH = 12, 48  # where they are right or wrong
_OVERSHOOT = 1 / 4  # of a child's cost or of the race so far: what a batch may run in vain

_PLAIN_HARM_Z = -1.5  # standard errors; strict, since its gains may be on the tasks to come
_DROP_Z = -0.5  # where scores are graded: a child that trails at all seldom ends up ahead
_FEWEST_TO_DROP = 24  # tasks, for a child that is not behind: one that mends a tenth shows by then
_TWIN_TASKS = 16  # a child that matches its rival on so many, and on all shown, behaves alike
_WORTH_A_CHILD = 0.001  # the gain that trials must promise, for each child that they could buy
_WORTH_ANY_RACE = 0.01  # or where children are free, no race would be worth finishing

_SHOWN = 0.5  # of a gain on a task that the child's author saw, which may not carry over
_CAUTION = 8  # imagined ties, which shrink a lead seen on few tasks
_THRIFT = 0.95  # of the rival's tokens, for an equal child to count as cheaper: replies vary


class Race:
    @classmethod
    async def open(cls, slot: Slot, sha: str) -> Race:
        tasks = course.for_race(slot)
        marks = await slot.measure(slot.rival, tasks)
        return cls(slot, sha, tasks, {t.digest: m for t, m in zip(tasks, marks, strict=True)})

    def __init__(self, slot: Slot, sha: str, tasks: Sequence[Task], theirs: Marks) -> None:
        self._slot, self._sha, self._theirs = slot, sha, theirs
        self._own: Marks = {}
        self._shown = set(course.shown(slot))
        # How many trials cost as much as writing a child.
        self._ratio = slot.allowance.trials_a_child(slot.view.trial_costs.get(slot.rival))
        if slot.settings.architect.outside(slot.settings.models):
            self._ratio = _OUTSIDE
        self._alike = alike = dict(zip(theirs, course.alike(tasks, self._shown), strict=True))
        self._expected = {task: mark.value or 0.0 for task, mark in theirs.items()}  # of the rival
        self.record: Record | None = None
        if _is_right_or_wrong(slot, theirs):
            known = {**slot.view.marks.get(slot.rival, {}), **theirs}
            self.record = Record(slot.view, slot.rival, known, [*theirs], [*alike.values()])
            self._expected = dict(zip(theirs, self.record.chances.round(9).tolist(), strict=True))
        order, self._failures_end = self._planned()
        self._order = [slot.problem.train_tasks[task] for task in order]

    async def run(self, *, failures_only: bool = False) -> bool:
        """Whether the child got to the end."""
        end = self._failures_end if failures_only else len(self._order)
        while (done := len(self._own)) < end:
            batch = self._order[done : done + self._batch()]
            marks = await self._slot.measure(self._sha, batch)
            self._own = {**self._own, **{t.digest: m for t, m in zip(batch, marks, strict=True)}}
            if len(self._own) < len(self._order) and self._is_lost():
                return False
        return True

    def is_won(self) -> bool:
        """For a child that got to the end."""
        if soundness := self._soundness():
            return soundness > 0
        leads = self._leads()
        ahead = round(math.fsum(leads), 12)
        if ahead < 0 or self._lead_on_common() < 0:  # so the champion's measured score never falls
            return False
        if ahead == 0 and self._tie_break() > 0:
            return True
        # Level with gains and losses, it may still have mended hard tasks and lost lucky ones.
        if ahead == 0 and not (self.record and any(leads)):
            return False
        if min(leads) >= 0 or not self._slot.problem.bounded:
            return True
        return self._holds_up() and (not self.record or self.record.outlook(self._own).pays)

    def reason(self) -> str:
        """Why a child that is ahead on the tasks that it ran has lost all the same."""
        if round(math.fsum(self._leads()), 12) <= 0 or self._soundness():
            return ""
        if len(self._own) == len(self._order):
            if self._lead_on_common() < 0:
                return "it was behind on the tasks that every champion runs"
            if not self._holds_up() and sum(self._surprises()) > 0:
                return "its gain on the tasks shown did not make up for its loss on others"
        return "that lead is too small to tell from luck"

    @property
    def gain(self) -> float:
        """An estimate, since a race starts with the tasks on which a child can only gain."""
        if self.record:
            return self.record.outlook(self._own).gain if any(self._leads()) else 0.0
        unfinished = len(self._own) < len(self._order)
        return math.fsum(self._leads()) / (len(self._own) + _CAUTION * unfinished)

    def score(self) -> float | None:
        """For ranking: its mean on the common tasks, or else an estimate below its rival's."""
        view = self._slot.view
        if view.common and all(task in self._own for task in view.common):
            return mean_value([self._own[task] for task in view.common])
        level = view.standings[self._slot.rival].score
        return None if level is None else level + min(self.gain, 0.0)

    def mended(self) -> dict[str, float]:
        """The failures that it passes, each with the rival's chance. The least likely is first."""
        passed = [
            t for t, mark in self._own.items() if (mark.value or 0.0) > self._expected[t] + 0.5
        ]
        passed.sort(key=lambda task: self._expected[task] / (ALIKE if self._alike[task] else 1))
        return {task: self._expected[task] for task in passed}

    def _planned(self) -> tuple[list[str], int]:
        """The tasks in their order, and the place after the last that the rival tends to fail."""
        shown = self._shown
        order = sorted(self._theirs, key=lambda task: (task not in shown, not self._alike[task]))
        if not self.record:
            return order, len(order)
        successes = [t for t in self._theirs if t not in shown and self._expected[t] >= 0.5]
        failures = [t for t in order if t in shown or self._expected[t] < 0.5]
        order = _interleaved(failures, successes)
        return order, order.index(failures[-1]) + 1 if failures else 0

    def _batch(self) -> int:
        done = len(self._own)
        if not self.record:
            return max(_FIRST_BATCH, done)
        by_cost = min(_MOST_BATCH, _OVERSHOOT * self._ratio)
        return int(max(_LEAST_BATCH, by_cost, _OVERSHOOT * done))

    def _is_lost(self) -> bool:
        if soundness := self._soundness():
            return soundness < 0
        leads = self._leads()
        error = math.hypot(*leads)  # the standard error of their sum, if the two are equals
        if not self._shown <= self._own.keys():  # it has yet to run on what it was written to mend
            return sum(leads) < _PLAIN_HARM_Z * error
        if not any(leads):
            return self._is_twin()
        if not self.record:
            return sum(leads) < _DROP_Z * error
        return not self._is_worth_finishing(self.record, leads)

    def _is_twin(self) -> bool:
        """For a child that has matched its rival on every task so far."""
        if not self.record and len(self._order) == len(self._slot.problem.train_tasks):
            return False  # as with a program's few instances, it may differ on any one
        enough = max(_TWIN_TASKS, min(self._failures_end, self._ratio))
        return len(self._own) >= enough and self._tie_break() <= 0

    def _is_worth_finishing(self, record: Record, leads: Sequence[float]) -> bool:
        children = (len(self._order) - len(leads)) / max(self._ratio, 1e-9)  # that the rest costs
        if min(leads) >= 0 and children <= 1:
            return True  # it has broken nothing, and the rest is cheap
        if len(leads) < _FEWEST_TO_DROP and sum(leads) >= 0:
            return True
        outlook = record.outlook(self._own)
        return outlook.pays or outlook.upside >= min(_WORTH_ANY_RACE, _WORTH_A_CHILD * children)

    def _lead_on_common(self) -> float:
        common = (task for task in self._slot.view.common if task in self._own)
        return round(math.fsum(lead(self._own[task], self._theirs[task]) for task in common), 12)

    def _holds_up(self) -> bool:
        """Whether it is still ahead once its gains on the tasks shown are discounted."""
        gains = zip(self._own, self._surprises(), strict=True)
        return sum(g * (_SHOWN if g > 0 and task in self._shown else 1) for task, g in gains) > 0

    def _leads(self) -> list[float]:
        """Over what the rival got."""
        return [lead(mark, self._theirs[task]) for task, mark in self._own.items()]

    def _surprises(self) -> list[float]:
        """Over what the rival can be expected to get."""
        if not self.record:
            return self._leads()
        return [
            ((mark.value or 0.0) - self._expected[task])
            * (mark.counts and self._theirs[task].counts)
            for task, mark in self._own.items()
        ]

    def _soundness(self) -> int:
        """1 if only the child meets every requirement and has every score; -1 if only the rival."""
        sides = (self._own.values(), self._theirs.values())
        own, theirs = (all(m.feasible and m.value is not None for m in side) for side in sides)
        return own - theirs

    def _tie_break(self) -> int:
        """Between equals: 1 if the child is fitter, or else cheaper; -1 if the rival is."""
        sides = ([*self._own.values()], [self._theirs[task] for task in self._own])
        fitness, rival_fitness = (round(fmean(m.fitness for m in side), 9) for side in sides)
        if fitness != rival_fitness:
            return 1 if fitness > rival_fitness else -1
        tokens, rival_tokens = (fmean(mark.tokens for mark in side) for side in sides)
        return (tokens < _THRIFT * rival_tokens) - (rival_tokens < _THRIFT * tokens)


def _is_right_or_wrong(slot: Slot, marks: Marks) -> bool:
    """Under the user's own measure, for most of the tasks."""
    if not slot.problem.bounded or slot.view.objective.version or len(marks) < _FEWEST_FOR_A_RECORD:
        return False
    return 2 * sum(mark.value in (0, 1) for mark in marks.values()) > len(marks)


def _interleaved(failures: Iterable[str], successes: Sequence[str]) -> list[str]:
    """Failures show what a child mends. A few successes among them soon show a wreck."""
    order, rest = [], iter(successes)
    for place, task in enumerate(failures):
        if place % _FAILURES_A_SUCCESS == 0 and (success := next(rest, None)):
            order.append(success)
        order.append(task)
    return [*order, *rest]
