"""A three-way merge, to carry a child's edit over to a newer champion."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

LINE = re.compile(r"[^\n]*\n|[^\n]+")
_TOKEN = re.compile(r"\d*\.\d+\w*|\w+|[<>=!*/+&|:-]+|[ \t]+|.", re.DOTALL)
_MANY_TOKENS = 2000  # beyond this an exact alignment takes too long

_Resolver = Callable[[str, str, str], str | None]  # given the three versions of a clash


class _Change(NamedTuple):
    start: int
    end: int
    text: str
    side: int


def merge(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' changes to `base`, or None where they conflict. The result may be invalid.

    It works by lines, then by tokens where both changed a line.
    """
    return _merge(LINE, base, ours, theirs, _by_tokens)


def merge_additions(base: str, ours: str, theirs: str) -> str | None:
    """As `merge`, but where both added lines at one place, ours follow theirs."""

    def resolve(was: str, one: str, other: str) -> str | None:
        return other + one if not was and other.endswith("\n") else _by_tokens(was, one, other)

    return _merge(LINE, base, ours, theirs, resolve)


def _by_tokens(base: str, ours: str, theirs: str) -> str | None:
    return _merge(_TOKEN, base, ours, theirs, lambda *clash: None)


def _merge(
    unit: re.Pattern[str], base: str, ours: str, theirs: str, resolve: _Resolver
) -> str | None:
    old = unit.findall(base)
    changes = [*_changes(old, unit.findall(ours), 0), *_changes(old, unit.findall(theirs), 1)]
    merged, done = [], 0
    for start, end, group in _groups(sorted(changes)):
        was = "".join(old[start:end])
        one, other = (_applied(old, start, end, [c for c in group if c.side == s]) for s in (0, 1))
        text: str | None = other if one == was else one
        if len({was, one, other}) == 3:
            text = resolve(was, one, other)
        if text is None:
            return None
        merged += [*old[done:start], text]
        done = end
    return "".join([*merged, *old[done:]])


def _changes(old: Sequence[str], new: Sequence[str], side: int) -> list[_Change]:
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _MANY_TOKENS)
    spans = [span for tag, *span in matcher.get_opcodes() if tag != "equal"]
    if len(old) == len(new):
        # Among repeats, as in [0, 0, 0], the matcher takes a substitution for a shift.
        places = [at for at in range(len(old)) if old[at] != new[at]]
        if len(places) <= sum(max(end - start, to - at) for start, end, at, to in spans):
            spans = [[at, at + 1, at, at + 1] for at in places]
    return [_Change(start, end, "".join(new[at:to]), side) for start, end, at, to in spans]


def _groups(changes: Sequence[_Change]) -> Iterator[tuple[int, int, list[_Change]]]:
    """Changes that overlap, or that touch where one is an insertion and so has no clear order."""
    group: list[_Change] = []
    end = 0
    for change in changes:
        inserts = change.start == change.end or any(c.start == c.end == end for c in group)
        if group and (change.start > end or (change.start == end and not inserts)):
            yield group[0].start, end, group
            group = []
        group.append(change)
        end = max(end, change.end)
    if group:
        yield group[0].start, end, group


def _applied(old: Sequence[str], start: int, end: int, changes: Sequence[_Change]) -> str:
    parts = []
    for change in changes:
        parts += [*old[start : change.start], change.text]
        start = change.end
    return "".join([*parts, *old[start:end]])
