"""The grader that the user named, or the one that the data calls for."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from evolver.errors import BadInput
from evolver.grading.choices import is_choice, right_sets
from evolver.grading.custom import FunctionGrader
from evolver.grading.formulas import is_formula
from evolver.grading.grade import Grade, Grader
from evolver.grading.judge import Judge
from evolver.grading.matching import MATCHERS
from evolver.grading.numbers import as_number
from evolver.grading.objects import as_object
from evolver.grading.semantic import SemanticJudge
from evolver.grading.text import CJK, gold
from evolver.grading.yes_no import as_verdict
from evolver.models.meter import Meter
from evolver.settings.tasks import TaskSettings
from evolver.tasks.task import Task
from loaders.contract import Outcome

_SHORT_ANSWER = 4  # words; a longer one is seldom given word for word
_KINDS = {
    "judge": "rubrics and no answer",
    "numeric": "a number as the answer",
    "math": "a formula as the answer",
    "choice": "lettered options",
    "yes_no": "yes or no as the answer",
    "json": "JSON as the answer",
    "exact": "a short text as the answer",
    "f1": "a sentence as the answer",
}
_READERS: dict[str, Callable[[str], object]] = {
    "numeric": as_number,
    "yes_no": as_verdict,
    "json": as_object,
}


@dataclass(frozen=True)
class Mixed:
    """Grades each task of a mixed file in the way that suits it."""

    graders: Mapping[str, Grader]
    for_text: str

    @property
    def name(self) -> str:
        return "+".join(self.graders)

    @property
    def brief(self) -> str:
        kinds = (f"- {_KINDS[kind]}: {grader.brief}" for kind, grader in self.graders.items())
        return "\n".join(("Each task is graded by what it has.", *kinds))

    @property
    def identity(self) -> list[Any]:
        return [grader.identity for grader in self.graders.values()]

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(role for grader in self.graders.values() for role in grader.roles)

    def of(self, task: Task) -> Grader:
        return self.graders[kind_of(task) or self.for_text]

    async def grade(self, task: Task, outcome: Outcome, meter: Meter) -> Grade:
        return await self.of(task).grade(task, outcome, meter)


def choose_grader(tasks: Sequence[Task], settings: TaskSettings) -> tuple[Grader, str]:
    """The grader, and a phrase that says why. Raises `BadInput` if a task cannot be graded."""
    name = settings.grader
    if name and settings.has_own_grader:
        return FunctionGrader(name), "set by --grader"
    graders: dict[str, Grader] = {
        **MATCHERS,
        "judge": Judge(settings.judge_retries),
        "semantic_judge": SemanticJudge(settings.judge_retries),
    }
    if name and name not in graders:
        close = difflib.get_close_matches(name.lower(), graders, 1)
        hint = f"did you mean {close[0]}?" if close else f"use {', '.join(graders)} or file.py:name"
        raise BadInput(f"there is no grader {name!r}; {hint}")
    for task in tasks:
        if fault := _fault(task, name):
            raise BadInput(f"task {task.task_id!r:.60} {fault}")
    if name:
        return graders[name], "set by --grader"

    kinds = [kind_of(task) for task in tasks]
    lengths = [_length(task) for task, kind in zip(tasks, kinds, strict=True) if kind is None]
    for_text = "f1" if lengths and median(lengths) > _SHORT_ANSWER else "exact"
    counts = Counter(kind or for_text for kind in kinds)
    if len(counts) <= 1:
        kind = next(iter(counts), for_text)
        return graders[kind], f"the tasks have {_KINDS[kind]}"
    why = ", ".join(f"{count} with {_KINDS[kind]}" for kind, count in counts.most_common())
    return Mixed({k: graders[k] for k in sorted(counts)}, for_text), f"the tasks are mixed: {why}"


def kind_of(task: Task) -> str | None:
    """None for a text answer, since the file as a whole decides how those are graded."""
    if not task.answers:
        return "judge"
    if all(map(as_object, task.answers)):
        return "json"
    golds = [gold(answer) for answer in task.answers]
    if all(is_choice(task, text) for text in golds):
        return "choice"
    if all(as_number(text, task.query) for text in golds):
        return "numeric"
    if all(as_verdict(text) is not None for text in golds):
        return "yes_no"
    if all(is_formula(text, task.query) or as_number(text, task.query) for text in golds):
        return "math"
    return None


def _length(task: Task) -> float:
    """Of the shortest answer, in words. About two Chinese characters make one."""
    return min(
        len(re.sub(f"[{CJK}]", " ", text).split()) + len(re.findall(f"[{CJK}]", text)) / 2
        for text in map(gold, task.answers)
    )


def _fault(task: Task, grader: str | None) -> str | None:
    if not task.answers and not task.rubrics:
        return (
            "has no answer and no rubrics; name the field with --field answer=NAME,"
            " or grade with --grader file.py:name"
        )
    if grader in MATCHERS and not task.answers:
        return f"has rubrics but no answer, so it needs --grader judge, not {grader}"
    read = _READERS.get(grader or "")
    if read and all(read(gold(text)) is None for text in task.answers):
        return f"cannot be graded as {grader}: its answer is {task.answers[0]!r:.60}"
    if grader == "choice" and not right_sets(task):
        return f"cannot be graded as choice: its answer {task.answers[0]!r:.60} names no option"
    return None
