"""The units that may follow a number. Two that differ make two answers differ."""

from __future__ import annotations

import re

_UNITS = {  # by the ways to write each; nothing is converted
    "%": r"%|per ?cent|パーセント",
    "°": r"(?:°|\^\{?\\circ\}?|\\degree|degrees?)(?: ?(?:[CF]|Celsius|Fahrenheit))?",
    "mm": r"mm|millimet(?:er|re)s?",
    "cm": r"cm|centimet(?:er|re)s?",
    "km": r"km|kilomet(?:er|re)s?",
    "m": r"m|met(?:er|re)s?",
    "inch": r"inch(?:es)?",
    "ft": r"ft|feet|foot",
    "mile": r"miles?",
    "mg": r"mg|milligrams?",
    "kg": r"kg|kilograms?",
    "g": r"g|grams?",
    "ml": r"m[lL]|millilit(?:er|re)s?",
    "l": r"L|lit(?:er|re)s?",
    "s": r"s|secs?|seconds?",
    "min": r"mins?|minutes?",
    "h": r"h|hrs?|hours?",
    "day": r"days?",
    "week": r"weeks?",
    "month": r"months?",
    "year": r"years?",
    "cent": r"cents?",
    "$": r"dollars?|USD",
    "€": r"€|euros?|EUR",
}
_UNIT = re.compile(
    r" ?(?:(?:square|cubic|sq\.?) )?(?:"
    + "|".join(f"({ways})" for ways in _UNITS.values())
    + r")(?:/[a-z]{1,3})?(?:\^\{?[23]\}?)?(?![A-Za-z])"
)
_LABEL = re.compile(r"(?:(?<=[\d}])|(?<=\\pi))(?:\\[, ]| )*+\\(?:text|mbox)\{ [a-z .]+\}(?:\^\d)?$")


def unit_at(text: str, position: int) -> tuple[str, int]:
    """The unit that stands there, or an empty name, and where it ends."""
    match = _UNIT.match(text, position)
    if match is None or match.lastindex is None:
        return "", position
    return list(_UNITS)[match.lastindex - 1], match.end()


def without_label(latex: str) -> str:
    """Without what a gold answer counts, as in `18\\text{ apples}`."""
    return _LABEL.sub("", latex)


def without_unit(formula: str, *, letters: bool = False) -> str:
    """A single letter may be a variable, so it stays, unless `letters` says that it is none."""
    for space in re.finditer(r" (?=[a-z])" if letters else r" (?=[a-z]{2})", formula):
        if unit_at(formula, space.start())[1] == len(formula):
            return formula[: space.start()]
    return formula
