"""The sections of a prompt file, and which of them may change."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from evolver.errors import BadInput
from evolver.problems.prompt import dolphin
from evolver.text.fences import find_blocks
from loaders.programs.regions import END, START

_MARKED = "marked"
_BLOCK = re.compile(rf"{START}[^\n]*\n(.*?)^[^\n]*{END}", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^(?P<level>#{1,6})[ \t]+(?P<name>[^\n]*)\n?", re.MULTILINE)
_LABEL = re.compile(r"^(?P<level>)(?P<name>[^\W\d][\w-]*):(?=\s|\Z)", re.MULTILINE)
_TAG = re.compile(r"<([^\W\d][\w-]*)>(?=(.*?)</\1>)", re.DOTALL)


class _Span(NamedTuple):
    name: str
    start: int
    end: int


@dataclass(frozen=True)
class Regions:
    suffix: str
    allowed: tuple[str, ...]  # none: the whole text may change

    @classmethod
    def of(cls, text: str, suffix: str, asked: Sequence[str]) -> Regions:
        present = list(dict.fromkeys(span.name for span in _spans(text, suffix)))
        if not text.count(START) == text.count(END) == len(_BLOCK.findall(text)):
            raise BadInput(f"each {START} in the prompt needs an {END} on a later line")
        allowed = [_plain(name) for name in asked]
        for name in allowed:
            if name not in present:
                known = ", ".join(present[:20]) or "none"
                raise BadInput(f"the prompt has no section {name!r}; it has: {known}")
        if not allowed and _MARKED in present:
            allowed = [_MARKED]
        if not allowed and suffix == dolphin.SUFFIX:
            allowed = ["system"] if "system" in present else present
            if not allowed:
                raise BadInput("the file has no /prompt/, /explore/ or /judge/ block to improve")
        return cls(suffix, tuple(allowed))

    def rule(self) -> str:
        if not self.allowed:
            return "Any part of it may change."
        places = {
            _MARKED: f"the lines between {START} and {END}",
            **({"system": "each `system_prompt` string"} if self.suffix == dolphin.SUFFIX else {}),
        }
        listed = "; ".join(places.get(name, f"the section `{name}`") for name in self.allowed)
        return (
            f"Only this may change: {listed}. All else stays byte for byte, headings and markers "
            "too. Start no new section of the same rank inside one."
        )

    def trespass(self, seed: str, child: str) -> int | None:
        """The line of `child` at which frozen text first differs."""
        if not self.allowed:
            return None
        pairs = zip_longest(self._frozen(seed), self._frozen(child), fillvalue=(len(child), None))
        for (_, was), (at, now) in pairs:
            if was != now:
                lines = zip_longest((was or "").split("\n"), (now or "").split("\n"))
                first = next((n for n, (old, new) in enumerate(lines) if old != new), 0)
                return child.count("\n", 0, at) + first + 1
        return None

    def _frozen(self, text: str) -> Iterator[tuple[int, str | None]]:
        at = 0
        for name, start, end in sorted(_spans(text, self.suffix), key=lambda span: span.start):
            if name in self.allowed:
                if start >= at:
                    yield at, text[at:start]
                at = max(at, end)
        yield at, text[at:]


def _spans(text: str, suffix: str) -> Iterator[_Span]:
    yield from (_Span(_MARKED, *block.span(1)) for block in _BLOCK.finditer(text))
    if suffix == dolphin.SUFFIX:
        yield from (_Span(_plain(name), *span) for name, *span in dolphin.sections(text))
        return
    yield from (_Span(_plain(tag[1]), *tag.span(2)) for tag in _TAG.finditer(text))
    yield from _under(_HEADING, text)
    yield from _under(_LABEL, text)


def _under(title: re.Pattern[str], text: str) -> Iterator[_Span]:
    """From each title outside a fence to the next of its rank or above."""
    fences = find_blocks(text.split("\n"), nested=False) or []
    fenced = {line for fence in fences for line in range(fence.start, fence.end)}
    titles = [t for t in title.finditer(text) if text.count("\n", 0, t.start()) not in fenced]
    for index, own in enumerate(titles):
        ends = (t.start() for t in titles[index + 1 :] if len(t["level"]) <= len(own["level"]))
        yield _Span(_plain(own["name"]), own.end(), next(ends, len(text)))


def _plain(name: str) -> str:
    return name.strip(" \t\r#:").casefold()
