"""The chain's last stage, where a problem asks for it: does the child build and pass its tests?"""

from __future__ import annotations

from archive.journal import Journal
from archive.trials import Trial
from evolver.engine.view import RunView
from evolver.tasks.task import Task
from evolver.trials.problem import Problem
from loaders.contract import Rejection


def first_task(problem: Problem, view: RunView) -> Task:
    """One that the champion gets through, so that a failure is the child's own."""
    marks = view.marks.get(view.champion, {})
    passed = (digest for digest, mark in marks.items() if mark.value is not None)
    return problem.train_tasks[min(passed, default=next(iter(problem.train_tasks)))]


def rejection_of(trial: Trial, journal: Journal) -> Rejection | None:
    if trial.status == "answered":
        return None
    return Rejection("run", None, journal.trials.evidence(trial.key).feedback or trial.status)
