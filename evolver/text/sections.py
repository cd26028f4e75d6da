"""The parts of a prompt, and how they are cut to fit its bound."""

from __future__ import annotations

import math
import re
import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evolver.text.fences import fence

_GAP = "\n[…]\n"
_LEAST_USEFUL = 240  # characters of a quote; rather than go below, a section is left out
# A short line, a few sentences, one long sentence, or else any piece.
_PASSAGE = re.compile(
    r"[^\n]{1,200}(?:\n+|\Z)|[^\n]{1,200}(?:[.!?] |。)|[^\n]{1,600}?(?:[.!?] |。|\n+|\Z)"
    r"|[^\n]{1,200}|\n+"
)
_TERM = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, cut in the middle."""
    if len(text) <= limit:
        return text
    keep = limit - len(_GAP)
    return text[: keep - keep // 2] + _GAP + text[len(text) - keep // 2 :] if keep > 0 else ""


@dataclass(frozen=True)
class Quote:
    """Text from a task or a model. It is always fenced, and is cut where room is short."""

    label: str
    text: str
    focus: str = ""  # a cut keeps the passages that share rare words with this
    weight: int = 1  # its share of the room
    most: int = sys.maxsize  # characters that are shown, however much room there is

    def render(self, share: int) -> str:
        limit = min(share * self.weight, self.most)
        part = f" (part of {len(self.text):,} characters)" if len(self.text) > limit else ""
        label = f"{self.label}{part}:\n" if self.label else ""
        return label + fence(self.cut(limit))

    def cut(self, limit: int) -> str:
        if len(self.text) <= limit:
            return self.text
        return self._excerpt(limit) or clip(self.text, limit)

    @property
    def least(self) -> int:
        """The limit within which a cut keeps the most relevant passage whole."""
        return sum(len(passage) + 2 * len(_GAP) for _, passage in self._passages[:1])

    def _excerpt(self, limit: int) -> str:
        if limit < self.least:
            return clip(self._passages[0][1], limit)
        chosen = []
        for at, passage in self._passages:
            limit -= len(passage) + len(_GAP)
            if limit < len(_GAP):
                break
            chosen.append((at, passage))
        text, end = "", 0
        for at, passage in sorted(chosen):
            text = (text if at == end else text.rstrip("\n") + _GAP) + passage
            end = at + len(passage)
        return (text.rstrip("\n") + _GAP * (0 < end < len(self.text))).strip("\n")

    @cached_property
    def _passages(self) -> list[tuple[int, str]]:
        """Offset and text, the most relevant first; a passage lends some to its neighbours."""
        wanted = set(_TERM.findall(self.focus.casefold()))
        found = [(m.start(), m[0]) for m in _PASSAGE.finditer(self.text)] if wanted else []
        hits = [wanted.intersection(_TERM.findall(text.casefold())) for _, text in found]
        counts = Counter(term for terms in hits for term in terms)
        if not counts:
            return []
        own = [0.0, *(math.fsum(1 / counts[term] for term in terms) for terms in hits), 0.0]
        order = sorted(range(len(found)), key=lambda i: -own[i + 1] - (own[i] + own[i + 2]) / 4)
        return [found[index] for index in order]


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""  # our own words, which are never cut; all else belongs in `quotes`
    quotes: Sequence[Quote] = ()
    optional: bool = False  # left out, the last first, before quotes become too short to use

    def render(self, share: int) -> str:
        quotes = (quote.render(share) for quote in self.quotes)
        return "\n".join(filter(None, (f"## {self.title}", self.text, *quotes)))


def render(sections: Sequence[Section], share: int) -> str:
    return "\n\n".join(section.render(share) for section in sections)


def least_size(sections: Sequence[Section]) -> int:
    """What no cut can save."""
    return len(render([section for section in sections if not section.optional], 0))


def with_room(sections: Sequence[Section], limit: int) -> list[Section]:
    """Those that `fit` keeps."""
    kept = list(sections)
    optional = [index for index, section in enumerate(kept) if section.optional]
    excess = len(render(kept, _LEAST_USEFUL)) - limit
    while optional and excess > 0:
        excess -= len(kept.pop(optional.pop()).render(_LEAST_USEFUL)) + 2
    return kept


def fit(sections: Sequence[Section], limit: int) -> str:
    """Within `limit`, if `least_size` is. Short quotes stay whole; long ones share the rest."""
    kept = with_room(sections, limit)
    if len(whole := render(kept, limit)) <= limit:
        return whole
    too_much = bisect_right(range(limit), limit, key=lambda share: len(render(kept, share)))
    return render(kept, max(0, too_much - 1))
