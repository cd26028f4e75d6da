"""A grader that the user wrote. It is trusted code, and runs in the engine's process."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, SupportsFloat

from evolver.errors import BadInput, RunInterrupted
from evolver.grading import lent
from evolver.grading.grade import Grade
from evolver.grading.text import gold
from evolver.models.meter import Meter
from evolver.settings.tasks import LENT
from evolver.tasks.task import Task
from evolver.text.strings import truncate
from evolver.user_file import UserFile, blamed, on_own_thread
from loaders.contract import Outcome

_PATIENCE = 600  # seconds for one answer
_MEASURED = {"tokens", "calls", "fitness", "partial"}  # the engine's own metrics


class FunctionGrader:
    """Calls `name(task, answer)` of `file.py:name`, or a function from Python, on a thread."""

    roles = ()

    def __init__(self, spec: str) -> None:
        self._function: Callable[..., Any] | None
        if spec.startswith(LENT):
            self._function = lent.borrow()
            self.name = spec.removeprefix(LENT).rpartition("@")[0]
            self.identity = ["function", lent.lent_name(self._function) if self._function else spec]
            code = getattr(self._function, "__code__", None)
            self._path: str = code.co_filename if code else self.name
        else:
            self._path, colon, name = spec.rpartition(":")
            if not colon or not name.isidentifier():
                raise BadInput(f"--grader {spec} needs the name of a function, as in file.py:grade")
            file = UserFile(self._path, "grader")
            self.name = f"{os.path.basename(self._path)}:{name}"
            self.identity = ["function", name, file.source]
            self._function = file.load(name)
            if not callable(self._function):
                raise BadInput(f"{self._path} defines no function {name!r}")
        self.brief = f"Answers are graded by `{self.name}`; see its feedback."
        self._by_name = self._function is not None and self._takes_keywords(self._function)

    @property
    def is_absent(self) -> bool:
        """A run that got its function from Python can be replayed and served without it."""
        return self._function is None

    def require(self) -> Callable[..., Any]:
        if self._function is None:
            raise BadInput(
                f"this run's grader is the Python function {self.name}, which only Python can give"
                f" it again: call evolver.resume(FOLDER, grader={self.name}), or repeat the call"
                " of optimize with resume=True"
            )
        return self._function

    async def grade(self, task: Task, outcome: Outcome, meter: Meter) -> Grade:
        doing = f"on task {task.task_id!r}"
        try:
            async with asyncio.timeout(_PATIENCE):
                call = partial(self._call, task, outcome.answer, doing)
                result = await on_own_thread(call, "evolver-grader")
        except TimeoutError:
            late = f"the grader {self.name} did not return within {_PATIENCE} s {doing}"
            raise RunInterrupted(late) from None
        extras: dict[str, Any] = {}
        match result:
            case (score, str(feedback)):
                pass
            case Mapping() if "score" in result:
                score, feedback = result["score"], str(result.get("feedback") or "")
                extras = {str(k): v for k, v in result.items() if k not in ("score", "feedback")}
            case _:
                score, feedback = result, ""
        if (number := _as_float(score)) is None or not 0 <= number <= 1:
            raise BadInput(
                f"the grader {self.name} returned {result!r:.80} {doing};"
                " it must return True, False or a number from 0 to 1, alone or with feedback"
            )
        if not feedback and float(score) < 1 and task.answers:
            feedback = f"expected {truncate(gold(task.answers[0]))!r}"
        metrics = {
            f"grader_{name}" if name in _MEASURED else name: number
            for name, value in extras.items()
            if (number := _as_float(value)) is not None
        }
        return Grade(float(score), feedback, metrics)

    def _call(self, task: Task, answer: str, doing: str) -> Any:
        function = self.require()
        with blamed(self._path, "grader", doing):
            result = function(task=task, answer=answer) if self._by_name else function(task, answer)
            return asyncio.run(result) if inspect.iscoroutine(result) else result

    def _takes_keywords(self, function: Callable[..., Any]) -> bool:
        """Parameters named `task` and `answer` may come in either order."""
        try:
            signature = inspect.signature(function)
            if list(signature.parameters) == ["answer", "task"]:
                return True
            signature.bind(None, None)
        except (TypeError, ValueError):
            raise BadInput(f"the grader {self.name} must take (task, answer)") from None
        return False


def _as_float(value: Any) -> float | None:
    try:
        return float(value) if isinstance(value, SupportsFloat) else None
    except (TypeError, ValueError, OverflowError):
        return None
