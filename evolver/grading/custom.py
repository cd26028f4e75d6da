"""A grader that the user wrote. It is trusted code, and runs in the engine's process."""

from __future__ import annotations

import asyncio
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any, SupportsFloat

from archive.hashing import digest
from evolver.errors import BadInput
from evolver.grading.grade import Grade
from evolver.grading.text import clip, gold
from evolver.models.meter import Meter
from evolver.tasks.task import Task
from evolver.textfile import read_text
from loaders.contract import Outcome

_MAX_SOURCE_BYTES = 2**24


class FunctionGrader:
    """Calls `name(task, answer)` of `file.py:name`, on a thread."""

    roles = ()

    def __init__(self, spec: str) -> None:
        self._path, colon, name = spec.rpartition(":")
        if not colon or not name.isidentifier():
            raise BadInput(f"--grader {spec} needs the name of a function, as in file.py:grade")
        source = read_text(self._path, limit=_MAX_SOURCE_BYTES)
        self.name = f"{os.path.basename(self._path)}:{name}"
        self.identity = ["function", name, source]
        self._function = self._load(source, name)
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
            feedback = f"expected {clip(gold(task.answers[0]))!r}"
        return Grade(float(score), feedback)

    def _call(self, task: Task, answer: str, doing: str) -> Any:
        with self._blamed(doing):
            if self._by_name:
                result = self._function(task=task, answer=answer)
            else:
                result = self._function(task, answer)
            return asyncio.run(result) if inspect.iscoroutine(result) else result

    def _load(self, source: str, name: str) -> Callable[..., Any]:
        module = ModuleType(f"_evolver_grader_{digest(source)}")
        module.__file__ = self._path
        sys.modules[module.__name__] = module  # dataclasses look for their module there
        if (folder := os.path.dirname(self._path)) not in sys.path:
            sys.path.append(folder)  # last, so that its neighbours hide nothing of ours
        with self._blamed("while loading"):
            exec(compile(source, self._path, "exec", dont_inherit=True), vars(module))
        function: Callable[..., Any] | None = getattr(module, name, None)
        if not callable(function):
            raise BadInput(f"{self._path} defines no function {name!r}")
        return function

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

    @contextmanager
    def _blamed(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self._path]
            where = f"{self._path}, line {lines[-1]}" if lines else self._path
            cause = clip(" ".join(f"{type(error).__name__}: {error}".split()))
            raise BadInput(f"{where}: the grader failed {doing}: {cause}") from error


def _is_score(value: Any) -> bool:
    try:
        return isinstance(value, SupportsFloat) and 0 <= float(value) <= 1
    except (TypeError, ValueError, OverflowError):
        return False
