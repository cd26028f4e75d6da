"""The plain evaluator."""

from __future__ import annotations

from evolver.engine.interfaces import Evaluation
from evolver.engine.slot import Slot
from evolver.settings.groups import Settings
from evolver.settings.run import TASKS_PER_EVAL
from evolver.tasks.task import Task


class FixedSample:
    """Score every candidate on the same sample of the train split."""

    def __init__(self, settings: Settings) -> None:
        self._size = settings.search.tasks_per_eval or TASKS_PER_EVAL

    def tasks(self, slot: Slot) -> list[Task]:
        train = list(slot.problem.train_tasks.values())
        return slot.shared_rng("sample").sample(train, min(self._size, len(train)))

    async def evaluate(self, slot: Slot, sha: str) -> Evaluation:
        tasks = self.tasks(slot)
        await slot.measure(sha, tasks)
        if slot.view.repeats:  # or a lucky single trial would stand against a mean of several
            await slot.measure(slot.rival, tasks)
        return Evaluation()
