"""Graders that compare an answer with the gold one, without a model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from evolver.grading.choices import options, picked_letter, right_letters
from evolver.grading.grade import Grade
from evolver.grading.numbers import as_number, is_close, stated_number
from evolver.grading.text import Answer, examined, gold, read_answer, words
from evolver.models.meter import Meter
from evolver.tasks.task import Task
from evolver.text.strings import truncate
from loaders.contract import Outcome

_RULES_VERSION = 2  # raise it when a rule changes, so that no stored grade is reused


@dataclass(frozen=True)
class Matcher:
    name: str
    score: Callable[[Answer, Task], float]
    wants: str  # ends the feedback, so that the architect can tell a wrong form from a wrong answer
    brief: str
    roles: tuple[str, ...] = ()

    @property
    def identity(self) -> list[str | int]:
        return [self.name, _RULES_VERSION]

    async def grade(self, task: Task, outcome: Outcome, meter: Meter) -> Grade:
        return await examined(self._compare, outcome.answer, task)

    def _compare(self, reply: str, task: Task) -> Grade:
        if reply.strip() in task.answers:
            return Grade(1.0)
        answer = read_answer(reply, task)
        score = float(self.score(answer, task))
        if score == 1:
            return Grade(1.0)
        expected = " or ".join(repr(truncate(gold(text))) for text in task.answers[:3])
        if answer.final:
            given = f"got {truncate(answer.final)!r}"
        elif answer.whole or not reply.strip():
            given = "got no answer"
        else:
            given = "but the reply only repeats the prompt"
        return Grade(score, f"expected {expected}, {given} ({self.wants})")


def _gold_words(task: Task) -> list[list[str]]:
    return [words(gold(answer)) for answer in task.answers]


def _exact(answer: Answer, task: Task) -> bool:
    readings = {answer.final, answer.line}
    if answer.marked:
        readings |= {answer.whole, answer.line.partition(". ")[0]}
    golds = _gold_words(task)
    return any(words(reading) in golds for reading in readings if reading)


def _numeric(answer: Answer, task: Task) -> bool:
    given = stated_number(answer)
    golds = (as_number(gold(text)) for text in task.answers)
    return given is not None and any(x is not None and is_close(given, x) for x in golds)


def _choice(answer: Answer, task: Task) -> bool:
    offered = options(task)
    return picked_letter(answer, offered) in right_letters(task, offered)


def _f1(answer: Answer, task: Task) -> float:
    given = Counter(words(answer.final))
    return max(
        2 * (Counter(expected) & given).total() / (len(expected) + given.total() or 1)
        for expected in _gold_words(task)
    )


def _contains(answer: Answer, task: Task) -> bool:
    given = f" {' '.join(words(answer.whole))} "
    return any(f" {' '.join(expected)} " in given for expected in _gold_words(task))


MATCHERS = {
    matcher.name: matcher
    for matcher in (
        Matcher(
            "exact",
            _exact,
            "the final answer must match, with no other words",
            "An answer must equal the expected one, apart from case, punctuation and articles. "
            "If it has a marker such as `Answer:`, only the line after the last marker counts; "
            "otherwise any extra word makes it wrong.",
        ),
        Matcher(
            "numeric",
            _numeric,
            "the number after 'Answer:' counts, else the last one",
            "The number after `Answer:`, or else the last number, must equal the expected one.",
        ),
        Matcher(
            "choice",
            _choice,
            "the reply must name exactly one option",
            "An answer must name the expected option, and no other.",
        ),
        Matcher(
            "f1",
            _f1,
            "scored by the words in common",
            "An answer scores by the words that it shares with the expected one (token F1), so "
            "extra words cost. Only what follows a marker such as `Answer:` counts, if any does.",
        ),
        Matcher(
            "contains",
            _contains,
            "the reply must contain it",
            "An answer must contain the expected one. Echoing the context earns nothing.",
        ),
    )
}
