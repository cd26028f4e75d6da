"""The kinds of thing that can be evolved. Each turns settings into a `Problem` for the one loop."""

from __future__ import annotations

from dataclasses import replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from evolver.errors import BadInput

if TYPE_CHECKING:
    from evolver.settings.groups import Settings
    from evolver.trials.problem import Inputs, Problem

_LOWER = "The evaluator's measure is to be made as small as possible."
_KINDS = {
    "protocol": "evolver.problems.protocol:load",
    "program": "evolver.problems.program.load:load",
    "prompt": "evolver.problems.prompt.load:load",
}


def load_problem(settings: Settings, saved: Inputs | None = None) -> Problem:
    """Read and check all inputs, with no model call. `saved` stands in for the seed and tasks."""
    if settings.run.kind not in _KINDS:
        raise BadInput(f"cannot evolve a {settings.run.kind!r}; the kinds are: {', '.join(_KINDS)}")
    from evolver.problems.semantic import with_judge

    problem = resolve_name(_KINDS[settings.run.kind])(settings, saved)
    if settings.tasks.metric != "accuracy":
        problem = _with_metric(problem, settings.tasks.metric)
    return with_judge(_minimized(problem) if settings.program.minimize else problem, settings)


def _with_metric(problem: Problem, name: str) -> Problem:
    from evolver.grading.metrics import SetMetric

    metric = SetMetric(name, problem.splits)
    told = f"The measure is {metric.title}: a rare label counts as much as a common one."
    return replace(
        problem,
        metric=metric,
        grader_reason=f"{problem.grader_reason}; scored by {metric.title}",
        description=f"{problem.description}\n{told}".strip(),
    )


def _minimized(problem: Problem) -> Problem:
    if not problem.may_vary:
        raise BadInput("--minimize is for the measure of a program's evaluator")
    return replace(problem, minimize=True, description=f"{problem.description}\n{_LOWER}".strip())
