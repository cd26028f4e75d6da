"""Graders that need no model. Each finds the final answer, and then compares it with the gold."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from evolver.grading import algebra, choices, formulas, numbers, objects, phrases, yes_no
from evolver.grading.final_answer import Answer, find_answer, without_reasoning
from evolver.grading.grade import Grade
from evolver.grading.text import gold
from evolver.models.meter import Meter
from evolver.tasks.task import Task
from evolver.text.strings import truncate
from loaders.contract import Outcome

T = TypeVar("T")

RULES_VERSION = 5  # raise it when a rule changes, so that no stored grade is reused

_LONG_REPLY = 2_000  # characters; reading a shorter one is quicker than a thread's round trip


async def examined(
    examine: Callable[[str, Task], T], reply: str, task: Task, *, blocks: bool = False
) -> T:
    """`examine(reply, task)`, off the event loop if it would hold up other trials."""
    if len(reply) < _LONG_REPLY and not blocks:
        return examine(reply, task)
    return await asyncio.to_thread(examine, reply, task)


@dataclass(frozen=True)
class Matcher:
    name: str
    compare: Callable[[Answer, Task], float | tuple[float, str]]  # the text replaces the feedback
    wants: str  # ends the feedback, so that the architect can tell a wrong form from a wrong answer
    brief: str
    uses_algebra: bool = False
    roles: tuple[str, ...] = ()

    @property
    def identity(self) -> list[Any]:
        return [self.name, RULES_VERSION, *([algebra.version()] if self.uses_algebra else [])]

    async def grade(self, task: Task, outcome: Outcome, meter: Meter | None) -> Grade:
        return await examined(self.grade_now, outcome.answer, task, blocks=self.uses_algebra)

    def grade_now(self, reply: str, task: Task) -> Grade:
        if reply.strip() in task.answers:
            return Grade(1.0)
        answer = find_answer(reply, task)
        result = self.compare(answer, task)
        score, feedback = result if isinstance(result, tuple) else (result, "")
        if score == 1:
            return Grade(1.0)
        return Grade(float(score), feedback or self._feedback(reply, answer, task))

    def _feedback(self, reply: str, answer: Answer, task: Task) -> str:
        expected = " or ".join(repr(truncate(gold(text))) for text in task.answers[:3])
        if answer.final:
            given = f"got {truncate(answer.final)!r}"
        elif answer.whole or not without_reasoning(reply).strip():
            given = "got no answer"
        else:
            given = "but the reply only repeats the prompt"
        return f"expected {expected}, {given} ({self.wants})"


_FINAL = (
    "The final answer is what follows the last marker, such as `Answer:` or `\\boxed{}`, or else "
    "what the reply concludes. A hedge between several is wrong."
)

MATCHERS = {
    matcher.name: matcher
    for matcher in (
        Matcher(
            "exact",
            phrases.is_exact,
            "the final answer must match, with no words of its own",
            "An answer must equal the expected one, apart from case, punctuation and articles. "
            f"Any other word that is not the question's makes it wrong. {_FINAL}",
        ),
        Matcher(
            "numeric",
            numbers.score,
            "the one number after 'Answer:' counts, else the one that the reply concludes with",
            f"An answer must be the expected number. {_FINAL}",
            uses_algebra=True,
        ),
        Matcher(
            "math",
            formulas.score,
            "the formula in \\boxed{} or after 'Answer:' counts, else the last one",
            f"An answer must be a formula that equals the expected one. {_FINAL}",
            uses_algebra=True,
        ),
        Matcher(
            "choice",
            choices.score,
            "the reply must name what is right, and no other option",
            f"An answer must name the expected option or options, and no other. {_FINAL}",
        ),
        Matcher(
            "yes_no",
            yes_no.score,
            "only the yes or no counts",
            f"An answer must say yes or no as expected; its reason does not count. {_FINAL}",
        ),
        Matcher(
            "json",
            objects.compare,
            "scored field by field",
            "The last JSON in an answer scores by the share of the expected fields that are right.",
        ),
        Matcher(
            "f1",
            phrases.f1,
            "scored by the words in common",
            "An answer scores by the words that it shares with the expected one (token F1), so "
            "extra words cost. Only what follows a marker such as `Answer:` counts, if any does.",
        ),
        Matcher(
            "contains",
            phrases.contains,
            "the reply must contain it",
            "An answer must contain the expected one. Echoing the context earns nothing.",
        ),
    )
}
