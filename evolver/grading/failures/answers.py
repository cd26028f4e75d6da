"""Heuristics for a wrong answer. Each gives a label, and states what it saw."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from evolver.grading.failures.finding import Finding
from evolver.grading.failures.search import is_rare, occurs, places, terms
from evolver.grading.text import gold
from evolver.tasks.task import Task

_SHORT_WORDS = 12  # a longer reply may hold any given word by chance
_LONG_CONTEXT = 4000
_LABEL = re.compile(r"\W*(?:[a-z]|yes|no|true|false|valid|invalid)\W*")
_MARKER = re.compile(r"\banswer\W{0,3}(?::|is\b)|答案")
_GIVES_UP = re.compile(
    r"\b(?:do(?:es)? not|don't|doesn't|cannot|can't|unable to) (?:know|say|find|tell|determine|"
    r"mention|specify|answer)|\bnot (?:mentioned|specified|provided|stated|enough information)|"
    r"\bno information|^\W*(?:unknown|unsure)\W*$|不知道|无法确定|未提及"
)
_INDUCTIVE = re.compile(r"induc|discover|empirical|pattern", re.IGNORECASE)
_EXAMPLE = re.compile(r"->|=>|→|\noutput ?:")
_ON_FORM = re.compile(
    r"\b(?:format\w*|bullet\w*|json|markdown|heading\w*|table|tone|numbered|word (?:limit|count)|"
    r"\d+ (?:words|sentences|characters|paragraphs))\b|格式|字数|语气",
    re.IGNORECASE,
)


def gold_texts(task: Task) -> list[str]:
    """In lower case, and without a worked solution."""
    texts = (gold(answer).strip().rstrip(".").lower() for answer in task.answers)
    return [text for text in texts if text]


def explain(task: Task, answer: str, unmet: Sequence[str]) -> Finding:
    case = _Case(task, answer, unmet)
    rules = (_no_answer, _wrong_form, _induction, _missed_passage, _ungrounded, _other_passage)
    return next(filter(None, (rule(case) for rule in rules)), None) or _reasoning(case)


class _Case:
    def __init__(self, task: Task, answer: str, unmet: Sequence[str]) -> None:
        self.task = task
        self.answer = answer.strip().lower()
        self.unmet = unmet
        self.golds = gold_texts(task)
        self.context = task.context.lower()
        self.query = task.query.lower()

    @cached_property
    def own_terms(self) -> list[str]:
        """The answer's words, less those that it took from the question."""
        return [term for term in terms(self.answer) if not occurs(term, self.query)]

    @cached_property
    def gold_at(self) -> int | None:
        """Where the context spells out the expected answer. A mere label points nowhere."""
        golds = (gold for gold in self.golds if not _LABEL.fullmatch(gold))
        return next((at for gold in golds for at in places(gold, self.context)), None)

    @property
    def gold_place(self) -> str:
        at, size = self.gold_at or 0, len(self.context)
        return f"The expected answer is in the context, first at character {at:,} of {size:,}"


def _listed(words: Iterable[str]) -> str:
    return ", ".join(repr(word[:40]) for word in list(words)[:5])


def _no_answer(case: _Case) -> Finding | None:
    if case.answer:
        return None
    return Finding("format", 0.9, "The answer is empty.")


def _wrong_form(case: _Case) -> Finding | None:
    if case.unmet and all(_ON_FORM.search(rubric) for rubric in case.unmet):
        return Finding("format", 0.6, "Every unmet rubric speaks of form or style.")
    if case.task.rubrics:
        return None
    final = _MARKER.split(case.answer)[-1].strip(" :*\n")
    size = len(final.split())
    for expected in case.golds:
        at = next(places(expected, final), None)
        if at is None or (at and _LABEL.fullmatch(expected)) or final == expected:
            continue
        cause = f"The expected answer stands in the reply, among {size:,} words in all."
        if size > _SHORT_WORDS:
            cause += " That may be chance: the reply does not single it out."
        return Finding("format", 0.8 if size <= _SHORT_WORDS else 0.4, cause)
    return None


def _induction(case: _Case) -> Finding | None:
    if case.gold_at is not None:
        return None
    if _INDUCTIVE.search(case.task.category):
        sign = f"The task's category is {case.task.category[:80]!r}"
    elif len(case.context) < _LONG_CONTEXT and len(_EXAMPLE.findall(case.context + case.query)) > 2:
        sign = "The task lists pairs of input and output"
    else:
        return None
    return Finding("F4", 0.5, f"{sign}, so a rule probably had to be induced.")


def _missed_passage(case: _Case) -> Finding | None:
    if case.gold_at is not None and _GIVES_UP.search(case.answer[:300]):
        cause = f"{case.gold_place}, yet the reply says that it cannot tell."
        return Finding("F2", 0.8, cause)
    missed = [
        term
        for term in terms(" ".join(case.unmet))
        if not occurs(term, case.answer)
        and not occurs(term, case.query)
        and is_rare(term, case.context)
    ]
    if len(missed) < 2:
        return None
    cause = f"Unmet rubrics name {_listed(missed)}, which the context has and the answer lacks."
    return Finding("F2", 0.6, cause)


def _ungrounded(case: _Case) -> Finding | None:
    if not case.context or (case.gold_at is None and not case.unmet):
        return None
    foreign = [term for term in case.own_terms if not occurs(term, case.context)]
    # A number that the context lacks was more likely computed than remembered.
    if len(foreign) <= 0.6 * len(case.own_terms) or all(term[0].isdigit() for term in foreign):
        return None
    cause = f"The answer rests on words that the task never uses: {_listed(foreign)}."
    if case.gold_at is not None:
        cause += f" {case.gold_place}."
    return Finding("F1", 0.4 if case.gold_at is None else 0.6, cause)


def _other_passage(case: _Case) -> Finding | None:
    found = {term: next(places(term, case.context), None) for term in case.own_terms}
    taken = {term: at for term, at in found.items() if at is not None}
    if case.gold_at is None or not taken:
        return None
    if any(occurs(case.answer.rstrip("."), gold) for gold in case.golds):
        return Finding("format", 0.6, "The reply is only a part of the expected answer.")
    cause = (
        f"{case.gold_place}. The reply draws on other words of it: {_listed(taken)}, "
        f"first at character {next(iter(taken.values())):,}."
    )
    return Finding("F2", 0.5, cause)


def _reasoning(case: _Case) -> Finding:
    if case.unmet:
        cause = (
            f"{len(case.unmet)} of {len(case.task.rubrics) or 1} rubrics are unmet, and no "
            "passage that they name is plainly missing from the answer."
        )
        return Finding("F3", 0.3, cause)
    if not case.golds:
        return Finding("F3", 0.1, "There is nothing to compare with; go by the grader's feedback.")
    if case.gold_at is not None:
        cause = f"{case.gold_place}, but the reply takes none of its own words from the context."
        return Finding("F3", 0.3, cause)
    if any(re.fullmatch(r"[-$]?[\d,.]+%?", gold) for gold in case.golds):
        cause = "The expected number is not the reply's, and there is no passage to copy it from."
        return Finding("F3", 0.6, cause)
    cause = "The answer has to be worked out or chosen: no passage of the context spells it out."
    return Finding("F3", 0.4, cause)
