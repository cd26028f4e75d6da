"""Finding the final answer in a reply, and putting it into a form that can be compared."""

from __future__ import annotations

import re
import unicodedata

_MARKER = re.compile(r"####|\banswer\**[ ]?(?::|is\b:?)", re.IGNORECASE)
_WORD = re.compile(r"(?<!\w)-?\d+(?:\.\d+)?(?!\w)|\w+")
_ARTICLES = {"a", "an", "the"}


def final_answer(reply: str) -> str:
    """The line after the last marker such as `Answer:`, else the whole reply."""
    return _MARKER.split(reply)[-1].strip().partition("\n")[0] if _MARKER.search(reply) else reply


def words(text: str) -> list[str]:
    """Without case, punctuation and articles, unless nothing else is there."""
    found = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return [word for word in found if word not in _ARTICLES] or found or text.split()
