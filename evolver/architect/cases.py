"""One trial as quotes: in full, or in a few lines."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from evolver.architect.dossier import Dossier
from evolver.architect.reply import one_line
from evolver.architect.wording import kind, number
from evolver.engine.slot import Case
from evolver.text.sections import Quote, clip

T = TypeVar("T")

_CALLS, _STEPS = 3, 5  # of one trial, in a prompt
_METRICS = 24
_OURS = ("fitness", "tokens", "calls", "score")  # not an evaluator's findings
_LONG_CONTEXT = 120  # characters; a call that repeats a longer one only refers to it
_PASSAGE, _QUESTION, _LINE = 320, 400, 200  # characters of a brief case
_FINDINGS = {
    "unsatisfied_rubrics": "Rubrics that it did not meet",
    "attention_drift": "Attention drift (how far the answer strayed from the context)",
    "error_types": "Kinds of error",
    "action_vector": "The judge's advice",
    "artifacts": "The evaluator's artifacts",
}
_OPINIONS = {"root_cause": "The judge's diagnosis", "repair_actions": "The judge's repairs"}


def summary(dossier: Dossier, case: Case) -> str:
    trial = case.trial
    text = f"Score {number(dossier.problem.measured(trial.score))}."
    if dossier.remeasured(trial.candidate) is not None:
        text = f"One of its measurements: {number(dossier.problem.measured(trial.score))}."
    if trial.status != "answered":
        text = f"It {kind(case)}."
    # Only a program can trade time for score. Elsewhere the clock would just change the lineage.
    if not (dossier.problem.bounded or trial.bills):
        text += f" The evaluation took {case.seconds:.2g} s."
    metrics = [(name, value) for name, value in sorted(trial.metrics.items()) if name not in _OURS]
    shown = ", ".join(f"{one_line(name)[:40]} {number(v)}" for name, v in metrics[:_METRICS])
    return f"{text} Metrics: {shown}." if shown else text


def in_full(
    dossier: Dossier, case: Case, most: int, *, context: bool = True, every_call: bool = False
) -> list[Quote]:
    """No text that grows with the task's context has over `most` characters."""
    task, evidence, detail = case.task, case.evidence, case.evidence.detail
    unmet = _plain(detail.get("unsatisfied_rubrics"))
    expected = "\n".join(task.answers)
    findings = _FINDINGS if detail.get("source") == "heuristic" else _FINDINGS | _OPINIONS
    quotes = [
        Quote("Question", task.query, weight=2),
        Quote("Context" if task.query else "Input", task.context * context, _focus(case), 4, most),
        *_calls(dossier, case, most, sys.maxsize if every_call else _CALLS),
        *_steps(case, most, sys.maxsize if every_call else _STEPS),
        Quote("The candidate's answer", evidence.answer, weight=2, most=most),
        Quote("Expected" + " (any one line)" * (len(task.answers) > 1), expected),
        Quote("Rubrics", "" if unmet else _plain(task.rubrics), weight=2),
        Quote("Feedback", evidence.feedback, weight=3),
        *(Quote(label, _plain(detail.get(key)), weight=2) for key, label in findings.items()),
    ]
    return [quote for quote in quotes if quote.text]


def briefly(case: Case, said: set[str]) -> Quote:
    """`said` collects the words of feedback, which is left out where it adds none."""
    task, evidence = case.task, case.evidence
    passage = task.context
    if len(passage) > 2 * _PASSAGE:  # a cut that saves little is not worth what it may hide
        quote = Quote("", passage, _focus(case))
        passage = quote.cut(max(_PASSAGE, quote.least))
    unmet = evidence.detail.get("unsatisfied_rubrics") or ()
    answered = case.trial.status == "answered"
    fields = {
        "Question": clip(task.query, _QUESTION),
        "Context" if passage == task.context else "From the context": passage,
        "Answered": clip(evidence.answer, _LINE) or "[nothing]" * answered,
        "Expected": clip(" | or | ".join(task.answers), _LINE),
        "Unmet": clip("; ".join(map(str, unmet)), _QUESTION),
        "Feedback": clip(evidence.feedback, _LINE) if is_news(case, said) and not unmet else "",
    }
    lines = (f"{name}: {' '.join(text.split())}" for name, text in fields.items() if text)
    return Quote("", "\n".join(lines), weight=8)


def is_news(case: Case, said: set[str]) -> bool:
    """Whether its feedback says more than its answers and the feedback in `said` do."""
    known = "\n".join((case.evidence.answer[:10_000], *case.task.answers))
    words, given = (set(re.findall(r"\w+", t.casefold())) for t in (case.evidence.feedback, known))
    new = words - given - said
    said |= new
    return bool(new)


def _focus(case: Case) -> str:
    task = case.task
    unmet = _plain(case.evidence.detail.get("unsatisfied_rubrics"))
    return "\n".join((task.query, *task.answers, unmet or "\n".join(task.rubrics)))


def _calls(dossier: Dossier, case: Case, most: int, shown: int) -> Iterator[Quote]:
    calls = dossier.calls(case)
    for place, call in _ends(calls, shown):
        asked = "\n".join(f"[{message['role']}] {message['content']}" for message in call.messages)
        yield Quote(f"Worker call {place}", _abridged(asked, case), weight=2, most=most)
        ending = "" if call.finish == "stop" else f" (ended by: {call.finish})"
        if ending or len(calls) > 1 or call.reply != case.evidence.answer:
            yield Quote(f"The worker's reply{ending}", call.reply or "[empty]", most=most)


def _steps(case: Case, most: int, shown: int) -> Iterator[Quote]:
    for place, (title, text) in _ends(case.evidence.steps, shown):
        yield Quote(f"Step {place}, {one_line(title)[:60]}", _abridged(text, case), most=most)


def _ends(items: Sequence[T], most: int) -> list[tuple[str, T]]:
    """The first and the last few, each with its place, such as `2 of 9`."""
    placed = [(f"{at} of {len(items)}", item) for at, item in enumerate(items, 1)]
    return placed[:1] + placed[1:][1 - most :]


def _abridged(text: str, case: Case) -> str:
    context = case.task.context
    long = len(context) > _LONG_CONTEXT
    return text.replace(context, "[… the whole context …]") if long else text


def _plain(value: Any) -> str:
    if isinstance(value, Mapping):
        return "\n".join(f"{key}: {value[key]}" for key in sorted(value))
    if isinstance(value, list | tuple):
        return "\n".join(f"- {item}" for item in value)
    return "" if value is None else str(value)
