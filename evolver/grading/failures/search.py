"""Looking words up in a context. Contexts are long and trials many, so none is tokenised."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_SPACED = re.compile(rf"[^\W{_CJK}]")
_TERM = re.compile(rf"[{_CJK}]{{2}}|\d+(?:[.,]\d+)*|[^\W\d{_CJK}]{{3,}}")
_MAX_TERMS = 60
_MAX_LOOKS = 200
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """the and for are was were been has have had not but with that this these those from into
        its his her their they them she you your which what when where who why how than then there
        also any all each can could may must should would will does did such only about because
        answer final response reply mention mentions state states include includes explain explains
        provide provides identify identifies example correctly clearly according context""",
    )
)


def terms(text: str) -> list[str]:
    """The first distinct words of `text` that carry content, in lower case."""
    found = dict.fromkeys(_TERM.findall(text[:20_000].lower()))
    return [term for term in found if term not in _COMMON][:_MAX_TERMS]


def places(phrase: str, text: str) -> Iterator[int]:
    """Where `phrase` stands in `text` as whole words. Both are in lower case."""
    at = -1
    for _ in range(_MAX_LOOKS if phrase else 0):
        if (at := text.find(phrase, at + 1)) < 0:
            return
        end = at + len(phrase)
        before, after = text[max(at - 2, 0) : at], text[end : end + 2]
        if not (_joins(phrase[0], before[::-1]) or _joins(phrase[-1], after)):
            yield at


def occurs(phrase: str, text: str) -> bool:
    return next(places(phrase, text), None) is not None


def is_rare(term: str, text: str) -> bool:
    """Whether it is there, yet seldom enough to point at a passage."""
    return 0 < len(list(islice(places(term, text), 6))) < 6


def _joins(edge: str, beyond: str) -> bool:
    """Whether the characters `beyond` an edge carry its word or its number on."""
    if edge.isdigit() and re.fullmatch(r"[.,]\d", beyond):
        return True
    return bool(_SPACED.match(edge) and _SPACED.match(beyond))
