"""One trial as the page shows it: its answer at a glance, and what it opens to."""

from __future__ import annotations

from archive.errors import NotFound
from archive.journal import Journal
from archive.trials import Trial
from evolver.grading.failures.finding import MODE_NAMES
from evolver.inspection.rows import failure_of
from evolver.inspection.run import Run
from evolver.inspection.scores import Row, value_of
from evolver.report.text import answer_texts, excerpt, own_score

_CHARS = 400
_WHOLE_CHARS = 20_000
_CALLS, _WHOLE_CALLS = 8, 200
_SHOWN_ELSEWHERE = ("score", "fitness", "tokens")


def trial_row(run: Run, trial: Trial, *, traced: bool = False) -> Row:
    """With no prompt, since a prompt holds the task's context and the file is passed on."""
    row = _row(run, trial, _CHARS)
    return row | _opened(run.history.journal, trial, whole=False) if traced else row


def whole_trial(run: Run, key: str) -> Row:
    journal = run.history.journal
    if (trial := journal.trials.get(key)) is None:
        raise NotFound(f"this run has no trial {key!r:.80}")
    context = excerpt(journal.tasks.get(trial.task).get("context", ""), _WHOLE_CHARS)
    opened = _opened(journal, trial, whole=True)
    return _row(run, trial, _WHOLE_CHARS) | opened | {"context": context}


def mode_name(mode: str) -> str:
    return f"{MODE_NAMES[mode]} ({mode})" if mode in MODE_NAMES else excerpt(mode, 80)


def _row(run: Run, trial: Trial, chars: int) -> Row:
    journal, label = run.history.journal, run.labels[trial.task]
    task, evidence = journal.tasks.get(trial.task), journal.trials.evidence(trial.key)
    value, mode = value_of(trial, bounded=run.bounded), failure_of(trial, bounded=run.bounded)
    cause = (mode_name(mode).replace("_", " "), evidence.detail.get("root_cause")) if mode else ()
    return {
        "key": trial.key,
        "task_id": excerpt(label.task_id, 80),
        "split": label.split,
        "status": trial.status,
        "score": value,
        "shown": own_score(run.history, value),
        "tokens": trial.metrics["tokens"],
        "query": excerpt(task["query"], chars),
        "expected": excerpt(" or ".join(map(str, task.get("answers", []))), chars // 2),
        **answer_texts(evidence.answer, chars),
        "feedback": excerpt(evidence.feedback, chars // 2),
        "cause": excerpt(": ".join(map(str, filter(None, cause))), chars),
    }


def _opened(journal: Journal, trial: Trial, *, whole: bool) -> Row:
    shown = {name: value for name, value in trial.metrics.items() if name not in _SHOWN_ELSEWHERE}
    metrics = ", ".join(f"{name} {value:.6g}" for name, value in shown.items())
    return {"trace": _trace(journal, trial, whole=whole), "metrics": excerpt(metrics, _CHARS)}


def _trace(journal: Journal, trial: Trial, *, whole: bool) -> list[list[str]]:
    """Titles and texts: the model calls in order, then what the runtime noted."""
    chars, most = (_WHOLE_CHARS, _WHOLE_CALLS) if whole else (_CHARS, _CALLS)
    steps: list[tuple[str, str]] = []
    for number, (key, _) in enumerate(trial.bills[:most], 1):
        try:
            call = journal.calls.get(key)
        except NotFound:
            continue
        if whole:
            prompt = "\n\n".join(f"[{m['role']}] {m['content']}" for m in call.messages)
            steps.append((f"call {number}: the {call.role} was asked", prompt))
        cut = f" ({call.finish})" if call.finish != "stop" else ""
        steps.append((f"call {number}: the {call.role} replied{cut}", call.reply))
    noted = journal.trials.evidence(trial.key).steps
    steps += ((title, text) for title, text in noted[:most])
    if left_out := len(trial.bills[most:]) + len(noted[most:]):
        steps.append(("left out", f"{left_out:,} more calls and steps"))
    return [[excerpt(title, 120), excerpt(text, chars)] for title, text in steps]
