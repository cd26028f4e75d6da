"""Graders that compare an answer with the gold one, without a model."""

from __future__ import annotations

from evolver.grading.grade import Grade
from evolver.grading.text import final_answer, words
from evolver.models.meter import Meter
from evolver.tasks.task import Task
from loaders.contract import Outcome


class Exact:
    name = identity = "exact"
    roles = ()

    async def grade(self, task: Task, outcome: Outcome, meter: Meter) -> Grade:
        given = words(final_answer(outcome.answer))
        if any(given == words(final_answer(gold)) for gold in task.answers):
            return Grade(1.0)
        return Grade(0.0, f"expected {task.answers[0]!r}")
