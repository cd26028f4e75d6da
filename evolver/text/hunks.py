"""The change from one text to another, in parts that can be applied one by one."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from evolver.text.merge import LINE

_LONGEST_LIST = 4


class Hunk(NamedTuple):
    """Lines `start` to `end` of the old text become `text`."""

    start: int
    end: int
    text: str


def hunks(old: str, new: str) -> list[Hunk]:
    """In order. A few lines added at one indentation, as items of a list are, are one hunk each."""
    before, after = LINE.findall(old), LINE.findall(new)
    found = []
    for tag, start, end, at, to in SequenceMatcher(None, before, after).get_opcodes():
        lines = after[at:to]
        if tag == "insert" and _is_list(lines):
            found += [Hunk(start, end, line) for line in lines]
        elif tag != "equal":
            found.append(Hunk(start, end, "".join(lines)))
    return found


def applied(old: str, chosen: Iterable[Hunk]) -> str:
    """`chosen` must be in the order that `hunks` gave."""
    lines, parts, done = LINE.findall(old), [], 0
    for hunk in chosen:
        parts += [*lines[done : hunk.start], hunk.text]
        done = hunk.end
    return "".join([*parts, *lines[done:]])


def _is_list(lines: list[str]) -> bool:
    depths = {len(line) - len(line.lstrip()) for line in lines}
    return len(lines) <= _LONGEST_LIST and len(depths) == 1 and all(map(str.strip, lines))
