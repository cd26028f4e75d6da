"""The grader that the user named, or the one that the data calls for."""

from __future__ import annotations

from collections.abc import Sequence

from evolver.errors import BadInput
from evolver.grading.grade import Grader
from evolver.grading.matching import Exact
from evolver.settings.tasks import TaskSettings
from evolver.tasks.task import Task


def choose_grader(tasks: Sequence[Task], settings: TaskSettings) -> tuple[Grader, str]:
    """The grader, and a phrase that says why. Raises `BadInput` if a task cannot be graded."""
    if settings.grader not in (None, "exact"):
        raise BadInput(f"there is no grader {settings.grader!r}")
    for task in tasks:
        if not task.answers:
            raise BadInput(f"task {task.task_id!r} has no answer to grade against")
    return Exact(), "set by --grader" if settings.grader else "the tasks have answers"
