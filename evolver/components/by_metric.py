"""Under a metric of the whole set, such as macro-F1, the metric itself decides who wins."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from evolver.engine.interfaces import Child, Evaluation, Evaluator, Trims
from evolver.engine.slot import Slot
from evolver.tasks.task import Task
from evolver.trials.objective import set_score_of

_SAMPLE = 200  # tasks; a smaller train split is taken whole


class ByMetric:
    """Around any evaluator, whose race goes task by task and may never meet a rare label.

    A child that wins it must also hold its own on a sample with every label in its true share.
    """

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    async def trim(self, slot: Slot, child: Child) -> Child | None:
        inner = self._evaluator
        return await inner.trim(slot, child) if isinstance(inner, Trims) else None

    async def evaluate(self, slot: Slot, sha: str) -> Evaluation:
        first, rival = await self._evaluator.evaluate(slot, sha), slot.rival
        if slot.view.objective.version:  # a goal ranks by a measure of its own
            return first
        train = slot.problem.train_tasks
        seen = {*slot.view.marks.get(sha, ()), *(task for who, task in slot.measured if who == sha)}
        tasks = [train[digest] for digest in sorted(seen)]
        sample = _stratified(train.values())
        unseen = sum(task.digest not in seen for task in sample)
        if first.won and slot.affords(sha, unseen * (1 if sha == rival else 2)):
            tasks = sample
        own = await _score(slot, sha, tasks)
        if sha == rival or own is None:
            return replace(first, score=own)
        gain = round(own - (await _score(slot, rival, tasks) or 0.0), 12)
        met_every_label = {task.label for task in tasks} == {task.label for task in sample}
        if first.won and gain >= 0 and met_every_label:
            return replace(first, rival=rival, gain=gain, score=own)
        level = slot.view.standings[rival].score or 0.0
        return replace(first, rival=rival, won=False, gain=gain, score=level + min(gain, 0.0))


async def _score(slot: Slot, sha: str, tasks: Sequence[Task]) -> float | None:
    return set_score_of(await slot.measure(sha, tasks))


def _stratified(train: Iterable[Task]) -> list[Task]:
    by_label = defaultdict(list)
    for task in sorted(train, key=lambda task: task.digest):
        by_label[task.label].append(task)
    share = _SAMPLE / sum(map(len, by_label.values()))
    return [task for tasks in by_label.values() for task in tasks[: math.ceil(share * len(tasks))]]
