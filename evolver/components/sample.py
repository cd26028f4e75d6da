"""The plain evaluator."""

from __future__ import annotations

from evolver.engine.interfaces import Evaluation
from evolver.engine.slot import Slot
from evolver.settings.groups import Settings
from evolver.settings.run import TASKS_PER_EVAL


class FixedSample:
    """Score every candidate on the same sample of the train split."""

    def __init__(self, settings: Settings) -> None:
        self._size = settings.search.tasks_per_eval or TASKS_PER_EVAL

    async def evaluate(self, slot: Slot, sha: str) -> Evaluation:
        train = list(slot.problem.train_tasks.values())
        await slot.measure(
            sha, slot.shared_rng("sample").sample(train, min(self._size, len(train)))
        )
        return Evaluation()
