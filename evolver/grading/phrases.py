"""Answers in words: a name, a label or a sentence."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from evolver.grading.claims import OR, SENTENCE_END
from evolver.grading.final_answer import Answer
from evolver.grading.text import gold, plain, words
from evolver.tasks.task import Task

_READ_CHARS = 20_000
_EXPLANATION = re.compile(r",? (?:because|since|as it|which|who)\b|, not\b| \(| ?— ?| - |,?因为|;")
_SECOND_GUESS = re.compile(rf"(?i)\W*+(?:\w++ ){{0,2}}{OR}")
_BREAK = re.compile(r"(?<=\w{3})\.\s|[;\n。]")  # but not after an initial
_POLITE_END = re.compile(r"(?:です|でした|である|だ|입니다)\W*$")
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*")
_NAMED = re.compile(r"[*_]*+(?:[^\W\d]{2,}+ ?){1,3}[*_]*+:[*_]*+ ")  # as in "Sentiment: negative"
_LINKS = {"is", "are", "was", "were", "its", "be", "in", "at", "by", "是", "为", "在", "は"}
_FILLERS = _LINKS | {"it", "that", "this", "they", "he", "she", "so", "of", "called", "的", "の"}
_DOUBTS = {"or", "not", "no", "nor", "never", "isnt", "than", "but", "或", "不", "还"}


def is_exact(answer: Answer, task: Task) -> bool:
    golds = _gold_words(task)
    if any(words(reading) in golds for reading in _readings(answer)):
        return True
    asked = words(task.query[-_READ_CHARS:])
    said = words(_statement(answer))
    return any(_answers_in_full(said, expected, asked) for expected in golds)


def f1(answer: Answer, task: Task) -> float:
    given = Counter(words(plain(answer.final)))
    return max(
        2 * (Counter(expected) & given).total() / (len(expected) + given.total() or 1)
        for expected in _gold_words(task)
    )


def contains(answer: Answer, task: Task) -> bool:
    given = f" {' '.join(words(plain(answer.whole)))} "
    return any(f" {' '.join(expected)} " in given for expected in _gold_words(task))


def _gold_words(task: Task) -> list[list[str]]:
    return [words(plain(gold(answer))) for answer in task.answers]


def _lines(answer: Answer) -> list[str]:
    if not answer.passages:
        return []
    passage = answer.passages[0]
    text = passage.text[:_READ_CHARS] if passage.marked else passage.text[-_READ_CHARS:]
    return [line for line in plain(text).splitlines() if line.strip("`$ ")]


def _statement(answer: Answer) -> str:
    """The one line that holds the answer."""
    lines = _lines(answer)
    if not lines or _are_guesses("\n".join(lines)):
        return ""
    # An answer that comes first is short, and sentences explain it.
    explained = len(lines) > 1 and len(lines[0].split()) <= 4 < len(lines[1].split())
    headline = explained and not lines[0].rstrip("* ").endswith(":") and len(lines[-1].split()) > 4
    if answer.passages[0].marked or headline:
        return _POLITE_END.sub("", lines[0])
    listed = len(lines) > 1 and len(lines[-2].split()) <= 3 and lines[-2].isascii()
    return "" if listed and lines[-2][-1].isalnum() else _POLITE_END.sub("", lines[-1])


def _are_guesses(text: str) -> bool:
    """Three or more bare phrases in a row are a list, and no answer with its explanation."""
    pieces = {tuple(words(piece)) for piece in _BREAK.split(text) if re.search(r"\w", piece)}
    return ":" not in text and len(pieces) >= 3 and max(map(len, pieces)) <= 3


def _readings(answer: Answer) -> Iterator[str]:
    """The answer with ever more of its explanation cut off, unless that is a second guess."""
    line = _statement(answer)
    yield from filter(None, (answer.whole, "\n".join(_lines(answer))))

    if not line or _SECOND_GUESS.match("\n".join(_lines(answer)).partition(line)[2]):
        return
    yield line
    for cut in (*SENTENCE_END.finditer(line[:500]), *_EXPLANATION.finditer(line[:500])):
        rest = line[cut.start() :]
        listed = not answer.passages[0].marked or cut[0] == ";"
        if not _SECOND_GUESS.match(rest) and not (listed and len(words(rest[:200])) < 3):
            yield _POLITE_END.sub("", line[: cut.start()])
    if (named := _NAMED.match(line)) and _DOUBTS.isdisjoint(words(named[0])):
        yield line[named.end() :]
    if len(bold := _BOLD.findall(line)) == 1 and _DOUBTS.isdisjoint(words(line)):
        yield bold[0]


def _answers_in_full(said: list[str], expected: list[str], asked: list[str]) -> bool:
    """Whether a sentence only puts the answer into the question: "The capital of Peru is Lima"."""
    size = len(expected)
    if said[-size:] == expected and said[-size - 1 : -size] and said[-size - 1] in _LINKS:
        rest = said[:-size]
    elif said[:size] == expected and not set(expected) <= set(asked):
        rest = said[size:]
    else:
        return False
    known = {*asked, *(f"{word}s" for word in asked), *_FILLERS} - _DOUBTS
    return set(rest) <= known and not _LINKS.isdisjoint(rest)
