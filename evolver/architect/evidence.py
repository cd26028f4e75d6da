"""What the run knows of a parent, as sections of a prompt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from archive.calls import CallLog
from archive.events import Proposal
from evolver.architect.reply import one_line
from evolver.engine.slot import Case, Slot
from evolver.engine.view import RunView
from evolver.text.sections import Quote, Section

T = TypeVar("T")

_RECENT_CHILDREN = 12
_CALLS, _STEPS = 3, 5  # shown of one trial
_METRICS = 24
_LONG_CONTEXT = 120  # characters; a call that repeats a longer one only refers to it
_FINDINGS = {
    "unsatisfied_rubrics": "Rubrics that it did not meet",
    "root_cause": "Likely cause",
    "repair_actions": "Suggested repairs",
    "attention_drift": "Attention drift (how far the answer strayed from the context)",
    "error_types": "Kinds of error",
    "action_vector": "Suggested direction",
    "artifacts": "The evaluator's artifacts",
}
_FAILURE_MODES = {
    "F1": "prior knowledge overrode the context",
    "F2": "the right part of the context was not found",
    "F3": "the reasoning broke down",
    "F4": "a rule was not induced from the examples",
}


def scores(slot: Slot, sha: str) -> str:
    standing = slot.view.standings.get(sha)
    if standing is None or standing.score is None:
        return "It has no score: it has not run to its end."
    text = f"Score {standing.score:.6g}"
    if slot.problem.bounded:
        text = f"Score {standing.score:.3f} of 1, on {standing.tasks} training tasks"
    if standing.tokens:
        text += f", at {standing.tokens:,.0f} tokens a task"
    best = slot.view.standings.get(slot.view.champion)
    if best and best.sha != sha and best.score is not None:
        text += (
            f". The best candidate so far scores {best.score:.{3 if slot.problem.bounded else 6}g}"
        )
    return text + ("." if standing.feasible else ". It breaks a hard requirement.")


def failures(slot: Slot, sha: str, count: int) -> list[Section]:
    log = slot.services.journal.calls
    word = "Failure" if slot.problem.bounded else "Result"
    return [
        Section(f"{word} {number}", _outcome(case), _quotes(case, log), optional=number > 1)
        for number, case in enumerate(slot.failures(sha, count), 1)
    ]


def history(view: RunView, sha: str) -> list[Section]:
    children = [proposal for proposal in view.proposals if proposal.parents[:1] == (sha,)]
    lines = Counter(
        f"- {one_line(child.intent)} => {_fate(view, child, sha)}"
        for child in children[-_RECENT_CHILDREN:]
        if child.intent
    )
    text = "\n".join(line + f" ({times} times)" * (times > 1) for line, times in lines.items())
    advice = "Do not repeat these. Build on what gained, and avoid what lost."
    quote = Quote("Intents and results, oldest first", text, weight=4)
    return [Section("Already tried on this parent", advice, [quote])] if lines else []


def _fate(view: RunView, child: Proposal, parent: str) -> str:
    if child.fault:
        return f"rejected ({child.fault.stage}: {one_line(child.fault.message)})"
    if child.fate == "duplicate":
        return "a duplicate of an earlier candidate"
    own, before = view.standings.get(child.sha or ""), view.standings.get(parent)
    if own is None or own.score is None:
        return "failed to run"
    if not own.exact:
        return "dropped after a few tasks"
    text = f"score {own.score:.4g}"
    if before and before.score is not None:
        text += f", {own.score - before.score:+.3g} against the parent"
    return text + "; flagged as suspect" * bool(child.flags)


def _outcome(case: Case) -> str:
    trial = case.trial
    metrics = sorted(trial.metrics.items(), key=lambda metric: (metric[0] != "score", metric[0]))
    shown = ", ".join(f"{one_line(name)[:40]} {value:.6g}" for name, value in metrics[:_METRICS])
    text = f"Status: {trial.status}. Metrics: {shown}."
    if mode := one_line(trial.failure_mode):
        meaning = f" ({_FAILURE_MODES[mode]})" if mode in _FAILURE_MODES else ""
        text += f" Failure mode: {mode}{meaning}."
    return text


def _quotes(case: Case, log: CallLog) -> list[Quote]:
    task, evidence = case.task, case.evidence
    unmet = _plain(evidence.detail.get("unsatisfied_rubrics"))
    expected = "\n".join(task.answers)
    focus = "\n".join((task.query, expected, unmet or "\n".join(task.rubrics)))
    quotes = [
        Quote("Question", task.query, weight=2),
        Quote("Context", task.context, focus, weight=4),
        *_calls(case, log),
        *_steps(case),
        Quote("The candidate's answer", evidence.answer, weight=2),
        Quote("Expected" + " (any one line)" * (len(task.answers) > 1), expected),
        Quote("Rubrics", "" if unmet else _plain(task.rubrics), weight=2),
        Quote("Feedback", evidence.feedback, weight=3),
        *(
            Quote(label, _plain(evidence.detail.get(key)), weight=2)
            for key, label in _FINDINGS.items()
        ),
    ]
    return [quote for quote in quotes if quote.text]


def _calls(case: Case, log: CallLog) -> Iterator[Quote]:
    """What the worker was asked and said. The judge's calls are among the bills too."""
    calls = [call for key, _ in case.trial.bills if (call := log.get(key)).role == "worker"]
    for place, call in _ends(calls, _CALLS):
        asked = "\n".join(f"[{message['role']}] {message['content']}" for message in call.messages)
        yield Quote(f"Worker call {place}", _abridged(asked, case.task.context), weight=2)
        ending = "" if call.finish == "stop" else f" (ended by: {call.finish})"
        if ending or len(calls) > 1 or call.reply != case.evidence.answer:
            yield Quote(f"The worker's reply{ending}", call.reply or "[empty]")


def _steps(case: Case) -> Iterator[Quote]:
    for place, (title, text) in _ends(case.evidence.steps, _STEPS):
        yield Quote(f"Step {place}, {one_line(title)[:60]}", _abridged(text, case.task.context))


def _ends(items: Sequence[T], most: int) -> list[tuple[str, T]]:
    """The first and the last few, each with its place, such as `2 of 9`."""
    placed = [(f"{number} of {len(items)}", item) for number, item in enumerate(items, 1)]
    return placed[:1] + placed[1:][1 - most :]


def _abridged(text: str, context: str) -> str:
    long = len(context) > _LONG_CONTEXT
    return text.replace(context, "[… the whole context …]") if long else text


def _plain(value: Any) -> str:
    if isinstance(value, Mapping):
        return "\n".join(f"{key}: {value[key]}" for key in sorted(value))
    if isinstance(value, list | tuple):
        return "\n".join(f"- {item}" for item in value)
    return "" if value is None else str(value)
