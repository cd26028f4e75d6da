"""Spotting a child that has memorised training answers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from evolver.grading.text import final_answer
from evolver.tasks.task import Task

SEVERAL = 3
_MIN_LENGTH = 8


class LeakCheck:
    def __init__(self, train_tasks: Sequence[Task]) -> None:
        answers = {final_answer(answer) for task in train_tasks for answer in task.answers}
        self._answers = sorted(a for a in answers if len(a) >= _MIN_LENGTH and " " in a)

    def find(self, source: str, parent_sources: Iterable[str]) -> list[str]:
        """The distinctive train answers that `source` holds and no parent did, if several."""
        inherited = "\n".join(parent_sources)
        new = [answer for answer in self._answers if answer in source and answer not in inherited]
        return new if len(new) >= SEVERAL else []
