"""Race a child against the champion on more and more tasks, and drop it once it trails."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from evolver.components.task_stats import TaskStats
from evolver.engine.interfaces import Evaluation
from evolver.engine.slot import Slot
from evolver.engine.view import RunView
from evolver.settings.groups import Settings
from evolver.settings.run import TASKS_PER_EVAL
from evolver.trials.objective import Mark

_FIRST_RUNG = 4
_FEWEST_FOR_SEED = 16
_DROP_Z = -0.5  # lenient, since a few tasks say little
_TWIN_TASKS = 16  # a child that matches its rival on so many is taken to behave alike
_CAUTION = 8  # imagined ties, which shrink a lead seen on few tasks
_THRIFT = 0.95  # of the rival's tokens, for an equal child to count as cheaper
_LINE = 20  # earlier champions whose results fill in a score


class Racing:
    def __init__(self, settings: Settings) -> None:
        self._size = settings.search.tasks_per_eval or TASKS_PER_EVAL

    async def evaluate(self, slot: Slot, sha: str) -> Evaluation:
        rival, train = slot.rival, list(slot.problem.train_tasks.values())
        stats = TaskStats(slot.view, [task.digest for task in train], rival)
        # Siblings draw alike and so share the rival's trials; a new rival brings a fresh order.
        panel = stats.panel(self._size, slot.shared_rng(f"panel/{rival}"))
        tasks = [train[index] for index in panel]
        if sha == rival:  # the seed
            await slot.measure(sha, tasks[:_FIRST_RUNG])  # to see what a trial costs
            whole = slot.affords(sha, len(tasks) - _FIRST_RUNG)
            await slot.measure(sha, tasks if whole else tasks[:_FEWEST_FOR_SEED])
            return Evaluation()

        known = slot.view.marks.get(rival, {})
        race = _Race(stats, {i: known[train[i].digest] for i in panel if train[i].digest in known})
        # Later proposals wait for a rematch, so it runs at one go.
        for count in [len(tasks)] if slot.measured else _rungs(len(tasks)):
            own, theirs = await asyncio.gather(
                slot.measure(sha, tasks[:count]), slot.measure(rival, tasks[:count])
            )
            race.add(panel[:count], own, theirs)
            if race.is_lost(may_skip=len(train) > len(tasks)):
                break

        won = len(race.own) == len(tasks) and race.is_won()
        if len(race.own) == len(train):  # it saw every task, so there is nothing to estimate
            return Evaluation(rival=rival, won=won, score=_mean(list(race.own.values())))
        gain = sum(race.leads()) / (len(race.own) + _CAUTION)
        fresh = {train[i].digest: mark for i, mark in (race.own if won else race.theirs).items()}
        score = _level(slot.view, rival, fresh) + (0.0 if won else min(gain, 0.0))
        return Evaluation(rival=rival, won=won, gain=gain, score=score)


class _Race:
    """The marks of child and rival, by the task's place in the train split."""

    def __init__(self, stats: TaskStats, theirs: dict[int, Mark]) -> None:
        self._stats = stats
        self.theirs = theirs
        self.own: dict[int, Mark] = {}

    def add(self, places: Sequence[int], own: Sequence[Mark], theirs: Sequence[Mark]) -> None:
        self.own.update(zip(places, own, strict=True))
        self.theirs.update(zip(places, theirs, strict=True))

    def leads(self) -> list[float]:
        """Over what the rival can be expected to get, which is steadier than what it did get.

        That is the crowd's mean on the task plus the rival's usual lead over the crowd. The less
        the crowd has seen of a task, the more the rival's own result counts.
        """
        count, mean = self._stats.count, self._stats.mean
        theirs = {i: mark.value for i, mark in self.theirs.items() if mark.value is not None}
        trust = {i: float(count[i] / (count[i] + 0.5)) for i in theirs}
        usual = sum(trust[i] * (theirs[i] - mean[i]) for i in theirs)
        usual /= sum(trust.values()) + _CAUTION
        return [
            float(mark.value - (1 - trust[i]) * theirs[i] - trust[i] * (mean[i] + usual))
            for i, mark in self.own.items()
            if mark.value is not None and i in theirs
        ]

    def is_lost(self, *, may_skip: bool) -> bool:
        if (soundness := self._soundness()) != 0:
            return soundness < 0
        if self._is_twin():
            return may_skip and len(self.own) >= _TWIN_TASKS and self._tie_break() <= 0
        leads = self.leads()
        return sum(leads) < _DROP_Z * math.hypot(*leads)

    def is_won(self) -> bool:
        if (soundness := self._soundness()) != 0:
            return soundness > 0
        if self._is_twin():
            return self._tie_break() > 0
        ahead = round(_mean(list(self.own.values())) - _mean(self._met()), 12)
        if ahead == 0 and (tie := self._tie_break()) != 0:
            return tie > 0
        # Where the panel is a single task, the crowd has nothing to add.
        return ahead >= 0 and (len(self.own) == 1 or sum(self.leads()) > 0)

    def _met(self) -> list[Mark]:
        return [self.theirs[i] for i in self.own]

    def _is_twin(self) -> bool:
        return all(mark.value == self.theirs[i].value for i, mark in self.own.items())

    def _soundness(self) -> int:
        """1 if only the child meets every requirement and has every score; -1 if only the rival."""

        def sound(marks: Mapping[int, Mark]) -> bool:
            return all(mark.feasible and mark.value is not None for mark in marks.values())

        return sound(self.own) - sound(self.theirs)

    def _tie_break(self) -> int:
        """Between equals: 1 if the child is fitter, or else cheaper; -1 if the rival is."""
        sides = (list(self.own.values()), self._met())
        fitness, rival_fitness = (round(fmean(m.fitness for m in side), 9) for side in sides)
        if fitness != rival_fitness:
            return 1 if fitness > rival_fitness else -1
        tokens, rival_tokens = (fmean(mark.tokens for mark in side) for side in sides)
        return (tokens < _THRIFT * rival_tokens) - (rival_tokens < _THRIFT * tokens)


def _rungs(size: int) -> Iterator[int]:
    count = _FIRST_RUNG
    while count < size:
        yield count
        count *= 2
    yield size


def _level(view: RunView, rival: str, fresh: Mapping[str, Mark]) -> float:
    """The mean over tasks of the latest result in a line of champions.

    Summing their gains instead would drift upwards, since each was promoted for a lucky draw too.
    """
    latest = dict(fresh)
    sha: str | None = rival
    for _ in range(_LINE):
        if sha:
            latest = {**view.marks.get(sha, {}), **latest}
            sha = view.standings[sha].rival
    return _mean(list(latest.values()))


def _mean(marks: Sequence[Mark]) -> float:
    values = [mark.value for mark in marks if mark.value is not None]
    return sum(value / len(values) for value in values)
