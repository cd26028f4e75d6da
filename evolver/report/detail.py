"""The code, diffs and trials of one candidate."""

from __future__ import annotations

import math

from archive.hashing import short
from evolver.inspection.run import Run
from evolver.inspection.scores import Row
from evolver.report.text import CODE_CHARS, diff_lines, excerpt

_ANSWER_CHARS = 400


def detail(run: Run, name: str, most_trials: int) -> Row:
    history = run.history
    candidate, seed = history.find(name), history.started.seed
    parents = [sha for sha in candidate.parents if sha in history.candidates]
    source = history.source(candidate.sha)

    def diff(against: str) -> list[str]:
        return diff_lines(run.form.diff(history.source(against), source))

    trials = run.trials(candidate.sha)
    trials.sort(key=lambda trial: -math.inf if trial["score"] is None else trial["score"])
    return {
        "source": excerpt(source.removesuffix("\n"), CODE_CHARS),
        "diffs": [{"against": short(sha), "lines": diff(sha)} for sha in parents],
        "since_seed": diff(seed) if candidate.sha == history.best != seed else None,
        "trial_count": len(trials),
        "trials": [_trial(run, trial) for trial in trials[:most_trials]],
    }


def _trial(run: Run, trial: Row) -> Row:
    evidence = run.history.journal.trials.evidence(trial["trial"])
    return {
        **{name: trial[name] for name in ("split", "status", "score", "tokens")},
        "task_id": excerpt(trial["task_id"], 80),
        "answer": excerpt(evidence.answer, _ANSWER_CHARS),
        "feedback": excerpt(evidence.feedback, _ANSWER_CHARS // 2),
    }
