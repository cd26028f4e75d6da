"""The files of a champion that are more than its text, and so are not the archive's to write."""

from __future__ import annotations

import json
from pathlib import Path

from archive.export import write_file
from archive.history import History
from evolver.problems.folder import BEST
from evolver.trials import warm_start
from evolver.trials.problem import Problem

ANSWER_FILE = "best_answer.json"


class Winner:
    def __init__(self, problem: Problem, folder: Path) -> None:
        self._problem = problem
        self._folder = folder
        self._written = ""

    def sync(self, history: History) -> None:
        if history.best == self._written or not history.proposals:
            return
        if self._problem.export:
            self._problem.export(self._folder / BEST, history.source(history.best))
        if self._problem.warm_start:  # the program alone would not find it again
            write_file(self._folder / ANSWER_FILE, json.dumps(self._answers(history)) + "\n")
        self._written = history.best

    def _answers(self, history: History) -> object:
        """By instance, where there are several."""
        journal, tasks = history.journal, self._problem.train_tasks
        log = journal.trials
        trials = sorted(log.of(history.best), key=lambda t: (t.status == "answered", t.score))
        answers = {
            tasks[trial.task].task_id: json.loads(log.evidence(trial.key).answer or "null")
            for trial in trials
            if trial.task in tasks
            if warm_start.of_trial(journal, trial.key)
            == warm_start.of_candidate(journal, history.best, trial.task)
        }
        return answers if len(tasks) > 1 else next(iter(answers.values()), None)
