"""Spotting a child that has memorised training answers."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from evolver.grading.text import gold, words
from evolver.tasks.task import Task
from loaders.chain.syntax import tree_if_python

SEVERAL = 3
_QUESTION_WORDS = 3
_MIN_LETTERS = 6
_MIN_IDEOGRAPHS = 3
_MIN_DIGITS = 3  # not counting zeros at the end, since limits in code are round

Phrase = tuple[str, ...]


class LeakCheck:
    def __init__(self, train_tasks: Sequence[Task]) -> None:
        labels = _labels(train_tasks)
        self._answers = {
            phrase: answer
            for task in train_tasks
            for phrase, answer in _phrases(task).items()
            if phrase not in labels and _is_distinctive(phrase)
        }
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by first word
        for phrase, answer in self._answers.items():
            # An everyday word may occur in any instruction, so it counts only as a whole literal.
            if len(phrase) > 1 or not (answer.isalpha() and answer.islower()):
                self._lengths[phrase[0]].add(len(phrase))
        self._embedded = lru_cache(maxsize=256)(self._scan)  # parents come up again and again

    def find(self, source: str, parent_sources: Iterable[str]) -> list[str]:
        """The distinctive train answers that `source` holds and no parent did, if several."""
        new = self._embedded(source).difference(*map(self._embedded, parent_sources))
        return sorted(new) if len(new) >= SEVERAL else []

    def _scan(self, source: str) -> frozenset[str]:
        return self.among(_literals(source))

    def among(self, literals: Iterable[str]) -> frozenset[str]:
        """The distinctive train answers in these texts."""
        phrases: set[Phrase] = set()
        for literal in literals:
            said = tuple(words(literal))
            phrases.add(said)
            free = 0  # one mention of "New York City" is not also one of "York City"
            for start, word in enumerate(said):
                for length in sorted(self._lengths.get(word, ()), reverse=True):
                    if start >= free and (phrase := said[start : start + length]) in self._answers:
                        phrases.add(phrase)
                        free = start + length
        return frozenset(self._answers[phrase] for phrase in phrases & self._answers.keys())


class PromptLeaks:
    """Stricter, for prose: one distinctive answer, or any answer beside its own question.

    With `most_quoted`, the answers of tasks that a text quotes as examples are no leak.
    """

    def __init__(self, train_tasks: Sequence[Task], seed: str, most_quoted: int = 0) -> None:
        self.most_quoted = most_quoted
        self._check = LeakCheck(train_tasks)
        asked = Counter(task.query for task in train_tasks)
        self._solved = [
            (_spaced(task.query), answer)
            for task in train_tasks
            if asked[task.query] == 1 and len(words(task.query)) >= _QUESTION_WORDS
            for answer in map(gold, task.answers)
        ]
        self._inherited = self._held(seed)
        telling = ((t, t.query if asked[t.query] == 1 else t.context) for t in train_tasks)
        self._quotable = [
            (task, _spaced(text))
            for task, text in (telling if most_quoted else ())
            if len(words(text)) >= _QUESTION_WORDS and _spaced(text) not in _spaced(seed)
        ]
        self.quoted = lru_cache(maxsize=256)(self._quoted)

    def __reduce__(self) -> tuple[type[PromptLeaks], tuple[tuple[()], str]]:
        """A contract may be sent to another machine to be run, and gold answers stay here."""
        return PromptLeaks, ((), "")

    def find(self, text: str) -> list[str]:
        """Those that the seed does not hold."""
        shown = {_spaced(gold(answer)) for task in self.quoted(text) for answer in task.answers}
        return sorted(a for a in self._held(text) - self._inherited if _spaced(a) not in shown)

    def has_seen(self, text: str, task: Task) -> bool:
        """Whether an example in `text` is this task, is of its group, or gives its answer away."""
        answers = self._check.among(map(gold, task.answers))
        return any(
            example.digest == task.digest
            or (task.group and example.group == task.group)
            or answers & self._check.among(map(gold, example.answers))
            for example in self.quoted(text)
        )

    def _quoted(self, text: str) -> list[Task]:
        said = _spaced(text) if self._quotable else ""
        return [task for task, own in self._quotable if own in said]

    def _held(self, text: str) -> frozenset[str]:
        said = _spaced(text)
        return self._check.among([text]) | {
            answer
            for question, answer in self._solved
            if question in said and _spaced(answer) in said.replace(question, " ")
        }


def gives_away(text: str, task: Task) -> bool:
    """Whether `text` holds this task's answer, however short, or one of its rubrics."""
    said = _spaced(text)
    return any(_spaced(secret) in said for secret in (*map(gold, task.answers), *task.rubrics))


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def _phrases(task: Task) -> dict[Phrase, str]:
    return {tuple(words(answer)): answer for answer in map(gold, task.answers)}


def _labels(tasks: Sequence[Task]) -> set[Phrase]:
    """The answers of closed sets: those that keep recurring, or whose category has few others."""
    by_category: dict[str, Counter[Phrase]] = defaultdict(Counter)
    for task in {task.digest: task for task in tasks}.values():
        by_category[task.category].update(_phrases(task).keys())
    return {
        phrase
        for counts in by_category.values()
        for closed in [2 * len(counts) <= counts.total()]
        for phrase, count in counts.items()
        if closed or count >= SEVERAL
    }


def _is_distinctive(phrase: Phrase) -> bool:
    text = "".join(phrase)
    if (digits := text.lstrip("-").replace(".", "")).isdecimal():
        is_size = len(digits) < 20 and int(digits).bit_count() == 1  # 512, 4096
        return len(digits.strip("0")) >= _MIN_DIGITS and not is_size
    is_chinese = any("\u3040" <= char <= "\u9fff" for char in text)
    return len(text) >= (_MIN_IDEOGRAPHS if is_chinese else _MIN_LETTERS)


def _literals(source: str) -> Iterator[str]:
    """The constants of a program; a prompt is one long literal."""
    nodes = list(ast.walk(tree)) if (tree := tree_if_python(source)) else []
    if not any(isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign) for node in nodes):
        yield source
        return
    for node in nodes:
        match node:
            case ast.Constant(value=str(text)):
                yield text
            case ast.Constant(value=bytes(data)):
                yield data.decode(errors="replace")
            case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e100:
                yield str(number)
