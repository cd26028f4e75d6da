"""An outside agent is not confined, so its children are searched for what it should not know."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from evolver.engine.services import Connected
from evolver.grading.leaks import LeakCheck
from evolver.grading.text import words
from evolver.tasks.task import Task

_PHRASE_WORDS = 5  # a shorter question may be written by chance


class Outside(Connected):
    """A generator whose children come from outside."""

    def flags(self, source: str) -> tuple[str, ...]:
        """They name no text, since the architect reads them."""
        seed, said = self.services.problem.seed, _spaced(source)
        answers = [a for a in self._answers.find(source, [seed]) if _spaced(a) not in self._public]
        quoted = {
            text
            for task in self._held_out
            for text in map(_spaced, (task.query, task.context))
            if text.count(" ") > _PHRASE_WORDS and text in said and text not in self._public
        }
        return ("holds answers or text of held-out tasks",) if answers or quoted else ()

    @cached_property
    def _held_out(self) -> Sequence[Task]:
        splits = self.services.problem.splits
        return (*splits.validation, *splits.test)

    @cached_property
    def _answers(self) -> LeakCheck:
        return LeakCheck(self._held_out)

    @cached_property
    def _public(self) -> str:
        """All that the agent was free to read of the tasks and the seed."""
        problem = self.services.problem
        texts = (text for t in problem.splits.train for text in (t.query, t.context, *t.answers))
        return "".join(map(_spaced, dict.fromkeys((problem.seed, problem.description, *texts))))


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "
