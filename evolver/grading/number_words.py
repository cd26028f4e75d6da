"""Whole numbers in words: English, and the numerals of Chinese and Japanese."""

from __future__ import annotations

import re
from collections.abc import Iterator

SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALES |= {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {
    **{name: value for value, name in enumerate(_SMALL)},
    **{name: 10 * value for value, name in enumerate(_TENS, 2)},
    **{name: value for value, name in enumerate("零一二三四五六七八九")},
    "两": 2,
}
_NAMES = sorted((*_VALUES, *SCALES), key=len, reverse=True)
_ENGLISH = "|".join(name for name in _NAMES if name.isascii())
_NUMERALS = "".join(name for name in _NAMES if not name.isascii())
_RUN = re.compile(
    rf"(?P<minus>\b(?:minus|negative) |负)?"
    rf"(?:\b(?:{_ENGLISH})(?:(?:[ -]|(?<=hundred) and )(?:{_ENGLISH})){{0,12}}\b"
    rf"(?![ -](?:half|third|quarter|fourth|fifth))|[{_NUMERALS}]{{1,16}}(?![共定般样起下些番]))",
    re.IGNORECASE,
)
_NAME = re.compile("|".join(_NAMES))


def spelt_numbers(text: str) -> Iterator[tuple[int, int, int]]:
    """Each value, with its start and end."""
    for run in _RUN.finditer(text):
        parts: list[int] = []
        for name in _NAME.findall(run[0].lower()):
            if name in _VALUES:
                parts.append(_VALUES[name])
            else:  # a scale multiplies all that is smaller just before it
                smaller = 0
                while parts and parts[-1] < SCALES[name]:
                    smaller += parts.pop()
                parts.append((smaller or 1) * SCALES[name])
        if run[0].lower().count(" ") < 1 or len(parts) < 2 or parts[-2] >= 20:  # not "five six"
            yield -sum(parts) if run["minus"] else sum(parts), *run.span()
