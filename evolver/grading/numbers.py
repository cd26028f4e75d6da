"""Numbers as people and models write them."""

from __future__ import annotations

import re
from fractions import Fraction

from evolver.grading.text import Answer

_NUMBER = re.compile(
    r"(?<![A-Za-z\d.])(?P<minus>[-−])?[$€£¥]?"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d++)(?:\.\d++)?|\.\d++)"
    r"(?P<exponent>[eE][-+]?\d{1,3}(?!\d))?(?:/(?P<below>[1-9]\d*+))?"
)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d++)\}\{(\d++)\}")
_NAMES = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    *("nineteen", "twenty"),
)
_MAX_DIGITS = 300
_TOLERANCE = Fraction(1, 10**6)


def as_number(text: str) -> Fraction | None:
    """The value of a text that is one number. `007` is a code, not a number."""
    match = _NUMBER.fullmatch(_plain(text).strip().removesuffix("%").rstrip())
    return _value(match) if match and not re.match(r"0\d", match["digits"]) else None


def stated_number(answer: Answer) -> Fraction | None:
    """The first number after a marker, or the result of a sum there; with no marker, the last."""
    text = answer.line.rpartition("=")[2] if answer.marked else answer.final
    if matches := list(_NUMBER.finditer(_plain(text))):
        return _value(matches[0 if answer.marked else -1])
    name = text.strip(" .*").lower()
    return Fraction(_NAMES.index(name)) if name in _NAMES else None


def is_close(given: Fraction, expected: Fraction) -> bool:
    """A whole number must be hit exactly, any other to one part in a million."""
    if expected.denominator == 1:
        return given == expected
    return abs(given - expected) <= abs(expected) * _TOLERANCE


def _plain(text: str) -> str:
    return _LATEX_FRACTION.sub(r"\1/\2", text.replace("{,}", ",").replace("\\$", "$"))


def _value(match: re.Match[str]) -> Fraction | None:
    if len(match[0]) > _MAX_DIGITS:
        return None
    value = Fraction(match["digits"].replace(",", "") + (match["exponent"] or ""))
    return (-value if match["minus"] else value) / int(match["below"] or 1)
