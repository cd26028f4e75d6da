"""What a user should hear about the grading before anything is spent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from evolver.errors import BadInput
from evolver.grading import algebra
from evolver.grading.choose import Mixed, kind_of
from evolver.grading.custom import FunctionGrader
from evolver.grading.grade import Grader
from evolver.grading.matching import Matcher
from evolver.grading.semantic import Diagnosed
from evolver.grading.text import gold
from evolver.models.meter import Meter
from evolver.tasks.task import Task
from loaders.contract import Outcome

_MOST_GOLDS = 5_000
_MOST_FOR_A_FUNCTION = 20  # it may be slow, or call a model


def require_function(grader: Grader) -> None:
    """Raises `BadInput` where a run goes on without the function that it was given."""
    if isinstance(inner := _scorer(grader), FunctionGrader):
        inner.require()


def lacks_function(grader: Grader) -> bool:
    return isinstance(inner := _scorer(grader), FunctionGrader) and inner.is_absent


def _scorer(grader: Grader) -> Grader:
    return grader.grader if isinstance(grader, Diagnosed) else grader


async def grading_warnings(grader: Grader, tasks: Sequence[Task]) -> list[str]:
    """Grades each gold answer against itself, unless that takes a model."""
    warnings, grader = [], _scorer(grader)
    golden = [task for task in tasks if task.answers]
    if isinstance(grader, FunctionGrader):
        golden = golden[:_MOST_FOR_A_FUNCTION]
    graders = {task: grader.of(task) if isinstance(grader, Mixed) else grader for task in golden}
    tried = [task for task in golden if isinstance(graders[task], Matcher | FunctionGrader)]
    tried = tried[:_MOST_GOLDS]
    if faults := [(t, fault) for t in tried if (fault := await _fault(graders[t], t))]:
        task, fault = faults[0]
        warnings.append(
            f"for {len(faults):,} of {len(tried):,} tasks tried, the gold answer itself does not"
            f" score 1, so a right reply may not either; task {task.task_id!r:.60}: {fault}"
        )
    formulas = sum(graders[task].name == "math" and kind_of(task) != "numeric" for task in golden)
    if formulas and algebra.version() is None:
        warnings.append(
            f"formulas ({formulas:,} of the answers) match only if they are written alike;"
            f" to accept equal ones, run {algebra.INSTALL}"
        )
    return warnings


async def _fault(grader: Grader, task: Task) -> str:
    # A matcher knows a bare copy of the gold by sight, which would prove nothing.
    reply = f"Answer: {gold(task.answers[0])}" if isinstance(grader, Matcher) else task.answers[0]
    outcome = Outcome(status="answered", answer=reply)
    try:
        grade = await grader.grade(task, outcome, cast(Meter, None))  # these call no model
    except BadInput as error:
        return str(error)
    return "" if grade.score == 1 else f"it scores {grade.score:.3g}, {grade.feedback:.200}"
