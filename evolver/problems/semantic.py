"""`--evaluator semantic_judge`: a race in which the semantic judge sees the trials."""

from __future__ import annotations

from dataclasses import replace

from evolver.grading.semantic import Diagnosed, SemanticJudge
from evolver.settings.groups import Settings
from evolver.trials.problem import Problem

_JUDGES = (SemanticJudge, Diagnosed)


def with_judge(problem: Problem, settings: Settings) -> Problem:
    """The judge is a grader, so that its verdict is kept with the trial and paid for once.

    It gives the score too, unless the user chose a measure of their own.
    """
    if settings.search.evaluator != "semantic_judge" or isinstance(problem.grader, _JUDGES):
        return problem
    retries = settings.tasks.judge_retries
    if settings.tasks.grader or not all(t.answers or t.rubrics for t in problem.splits.all):
        diagnosed = Diagnosed(problem.grader, retries, problem.train_tasks, problem.bounded)
        return replace(problem, grader=diagnosed)
    return replace(problem, grader=SemanticJudge(retries), grader_reason="set by --evaluator")
