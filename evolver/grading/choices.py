"""The options of a multiple-choice task, and the one that a reply picks."""

from __future__ import annotations

import re
from collections.abc import Mapping
from string import ascii_uppercase

from evolver.grading.text import Answer, gold, words
from evolver.tasks.task import Task

_LABEL = re.compile(r"(?<!\S)[(（]?([A-Z])(?:[)）．、]|[.:](?=\s))")
_BARE = re.compile(r"[\s*_`$(\[（]{0,6}([A-Za-z])[\s*_`$)\]）.。]{0,6}")
_MENTION = re.compile(
    r"[(（]([A-Z])[)）]|\b(?:[Oo]ption|[Cc]hoice|or) ([A-Z])\b|\*\*([A-Z])\*\*"
    r"|^\**([A-Z])(?:[).:,、]| or\b| because\b| is\b| - )",
    re.MULTILINE,
)


def options(task: Task) -> dict[str, str]:
    """The last run of options A, B, ... in the query, else in the context."""
    for text in (task.query, task.context):
        found: dict[str, str] = {}
        best: dict[str, str] = {}
        pieces = _LABEL.split(text)
        for letter, rest in zip(pieces[1::2], pieces[2::2], strict=True):
            if letter == "A":
                found = {}
            if ascii_uppercase.index(letter) == len(found):
                found[letter] = rest.strip().partition("\n")[0]
                best = found if len(found) > 1 else best
        if best:
            return best
    return {}


def as_letter(text: str) -> str | None:
    match = _BARE.fullmatch(text)
    return match[1].upper() if match else None


def right_letters(task: Task, offered: Mapping[str, str]) -> set[str]:
    answers = (Answer(text, text, marked=True) for text in map(gold, task.answers))
    return {letter for answer in answers if (letter := picked_letter(answer, offered))}


def picked_letter(answer: Answer, offered: Mapping[str, str]) -> str | None:
    """None where the reply names no option, or several."""
    line = answer.line.strip()
    letter = as_letter(line)
    if letter and (not offered or letter in offered):
        return letter
    said = words(line)
    by_text = [letter for letter, text in offered.items() if said and words(text) == said]
    if len(by_text) == 1:
        return by_text[0]
    # Reasoning may name every option before its last line picks one; a mere list picks none.
    letters = _mentioned(line if answer.marked else answer.final, offered)
    if len(letters) > 1 and not _LABEL.match(line):
        letters = _mentioned(line, offered)
    return letters.pop() if len(letters) == 1 else None


def _mentioned(text: str, offered: Mapping[str, str]) -> set[str]:
    letters = {"".join(groups) for groups in _MENTION.findall(text)}
    return letters & offered.keys() if offered else letters
