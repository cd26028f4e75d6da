"""A grader that the user wrote. It is trusted code, and runs in the engine's process."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

from evolver.errors import BadInput
from evolver.grading.grade import Grade
from evolver.grading.text import gold
from evolver.models.meter import Meter
from evolver.tasks.task import Task
from evolver.text.strings import truncate
from evolver.user_file import UserFile
from loaders.contract import Outcome


class FunctionGrader:
    """Calls `name(task, answer)` of `file.py:name`, on a thread."""

    roles = ()

    def __init__(self, spec: str) -> None:
        path, colon, name = spec.rpartition(":")
        if not colon or not name.isidentifier():
            raise BadInput(f"--grader {spec} needs the name of a function, as in file.py:grade")
        self._file = UserFile(path, "grader")
        self.name = f"{os.path.basename(path)}:{name}"
        self.brief = f"Answers are graded by `{self.name}`; see its feedback."
        self.identity = ["function", name, self._file.source]
        self._function: Callable[..., Any] = self._file.load(name)
        if not callable(self._function):
            raise BadInput(f"{path} defines no function {name!r}")
        self._by_name = self._takes_keywords()

    async def grade(self, task: Task, outcome: Outcome, meter: Meter) -> Grade:
        doing = f"on task {task.task_id!r}"
        result = await asyncio.to_thread(self._call, task, outcome.answer, doing)
        match result:
            case (score, str(feedback)):
                pass
            case Mapping() if "score" in result:
                score, feedback = result["score"], str(result.get("feedback") or "")
            case _:
                score, feedback = result, ""
        if not _is_score(score):
            raise BadInput(
                f"the grader {self.name} returned {result!r:.80} {doing};"
                " it must return True, False or a number from 0 to 1, alone or with feedback"
            )
        if not feedback and float(score) < 1 and task.answers:
            feedback = f"expected {truncate(gold(task.answers[0]))!r}"
        return Grade(float(score), feedback)

    def _call(self, task: Task, answer: str, doing: str) -> Any:
        with self._file.blamed(doing):
            if self._by_name:
                result = self._function(task=task, answer=answer)
            else:
                result = self._function(task, answer)
            return asyncio.run(result) if inspect.iscoroutine(result) else result

    def _takes_keywords(self) -> bool:
        """Parameters named `task` and `answer` may come in either order."""
        try:
            signature = inspect.signature(self._function)
            if list(signature.parameters) == ["answer", "task"]:
                return True
            signature.bind(None, None)
        except (TypeError, ValueError):
            raise BadInput(f"the grader {self.name} must take (task, answer)") from None
        return False


def _is_score(value: Any) -> bool:
    try:
        return isinstance(value, SupportsFloat) and 0 <= float(value) <= 1
    except (TypeError, ValueError, OverflowError):
        return False
