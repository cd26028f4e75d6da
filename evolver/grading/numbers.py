"""Numbers as people and models write them, with their signs, scales and units."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from evolver.grading.claims import Mention, claimed
from evolver.grading.final_answer import Answer
from evolver.grading.formulas import same_formula
from evolver.grading.number_words import SCALES, spelt_numbers
from evolver.grading.text import gold, plain
from evolver.grading.units import unit_at, without_label
from evolver.tasks.task import Task

_DIGITS = r"(?:\d{1,3}(?:,\d\d){0,5}(?:[, _']\d{3})++(?!\d)|\d++)(?:\.\d++|,\d\d?(?![\d,]))?|\.\d++"
_PART = r"(?:\{ ?-?[\d.,]++ ?\}|\d)"
_NUMBER = re.compile(
    r"(?<![A-Za-z\d.])"
    r"(?P<sign>(?<![)}])-|(?:(?<=[=$({])|(?<== ))- |(?<!\d )[Mm]inus |[Nn]egative |负|マイナス)?"
    r"(?P<currency>[$€£¥₹] ?)?(?P<late_sign>-)?"
    rf"(?:(?P<whole>\d++)(?: and)? ?(?=\\[dt]?frac|(?<= )\d++/\d))?"
    rf"(?:\\[dt]?frac ?(?P<top>{_PART}) ?(?P<bottom>{_PART})"
    rf"|(?P<digits>{_DIGITS})(?: ?/ ?(?P<below>\d++)(?!\.\d))?)"
    r"(?:(?:(?<=\d)\.)?\\overline\{(?P<repeats>\d++)\})?"
    r"(?:[eE](?P<exponent>[-+]?\d{1,3})(?!\d)"
    r"| ?(?:[x×*·]|\\times|\\cdot) ?10 ?(?:\^|\*\*) ?[{(]?(?P<power>[-+]?\d{1,3})(?!\d)[})]?)?"
    r"(?P<half> and a half)?"
    rf"(?: ?(?P<scale>(?i:{'|'.join(SCALES)})|(?<! )[kK])(?![a-z米克]))?"
    r"(?P<rest>(?<=万)\d{4}(?!\d))?"
)
_RELATION = r"(?:approx|[lg]eq?|neq?|boxed|\w*arrow|implies|end|begin)\b"
_SYMBOL = rf"(?:\\(?!{_RELATION})[a-zA-Z]++|sqrt|[√π∞])"
_VARIABLE = r"(?<![A-Za-z])(?:pi|[a-z])(?![A-Za-z'])"
_OPERAND = rf"(?:\d++(?:[.,]\d++)*+|{_SYMBOL}|{_VARIABLE})"
_OPERATOR = (
    r" ?(?:[-+/^×÷·±]|\*\*?(?=\d)|\* |(?<=\d )x(?= \d)) ?[$({-]*+"
    rf"|(?<=[a-z]{{2}}) (?=\d)| (?={_SYMBOL})|:(?=\d)"  # as in `\log 2`, `3 \pi` and `3:1`
)
# Operands that operators or mere contact hold together. A lone number is one too.
_EXPRESSION = re.compile(
    r"[(\[](?:[^()\[\],]{1,30}, ?\+?(?:\\infty|∞)|-(?:\\infty|∞),[^()\[\],]{1,30}) ?[)\]]"  # a ray
    rf"|{_OPERAND}(?:[(){{}}\[\]]*+(?:{_OPERATOR})?{_OPERAND})*+(?:\}}++!?)?"
)
_EQUALS = re.compile(r"[)}$ ]*+(?:[a-z]++ ){0,2}(?:=|≈|\\approx)")
_BEYOND_ARITHMETIC = re.compile(r"[\^√]|sqrt|frac|binom|log")
_IN_PERCENT = re.compile(r"(?i)percent|per cent|%|百分")
_ASKS_FOR_A_YEAR = re.compile(r"(?i)\b(?:what|which) year\b|(?:^|\n|: )when (?:did|was|were)\b")
_ASKS_FOR_A_BOUND = re.compile(
    r"(?i)[a-z]{2}est\b|\b(?:least|most|minim|maxim|need|requir|enough|must|can\b|or more)"
    r"|[最至][少多小大]"
)
_BOUND_BEFORE = re.compile(r"(?i)(?:\bat (?:least|most)|≥|>=|至[少多])[ *$]*+\Z")
_BOUND_AFTER = re.compile(r"(?i)[ *$]*+or (?:more|less|fewer)\b")
_CODE = re.compile(r"(?i)\b(?:code|zip|pin|id)\b")
_ASKED_CHARS = 1500  # of the query, at its end
_MAX_DIGITS = 300
_TOLERANCE = Fraction(1, 10**6)


class Quantity(NamedTuple):
    value: Fraction
    unit: str = ""
    scale: str = ""  # as in "3 million", whose value is 3,000,000


def as_number(answer: str, query: str = "") -> Quantity | None:
    """Of a gold answer that is one number, with or without its unit."""
    for text in (plain(answer[:1000]), plain(without_label(answer[:1000]))):
        text = (text.strip("$ ") if text.endswith("$") else text).lstrip("+").removesuffix(".")
        match = _NUMBER.match(text)
        if not match or not (found := _quantity(match)) or found[1] != len(text):
            continue
        padded = re.match(r"0\d", text) and (len(text) > 4 or _CODE.search(query))
        listed = re.search(r"\d,\d\d?(?!\d|,\d)|\d \d{3}(?!\d)", text)
        if not padded and not listed and not re.fullmatch(r"\d+[a-zA-Z]", text):  # 1990s, 4K
            return found[0]
    return None


def score(answer: Answer, task: Task) -> bool:
    asked = plain(task.query[-_ASKED_CHARS:])
    given = {m.value.value for m in _mentions(asked) if isinstance(m.value, Quantity)}
    find = _mentions if _ASKS_FOR_A_BOUND.search(asked) else _without_bounds
    find = _years if _ASKS_FOR_A_YEAR.search(asked) else find
    claim = claimed(answer, partial(find, given=frozenset(given)), options=False)
    golds = (as_number(gold(text)) for text in task.answers)
    if claim is None:
        return False
    first, *others = claim.values
    return any(
        _matches(first, expected, asked)
        and all(_matches(other, expected, asked) or _restates(other, first) for other in others)
        for expected in golds
        if expected
    )


def _matches(given: Quantity | str, expected: Quantity, asked: str) -> bool:
    if isinstance(given, str):  # a sum left undone, or copied from the question, is no answer
        worth_a_look = _BEYOND_ARITHMETIC.search(given) and given not in asked
        return bool(worth_a_look) and same_formula(str(expected.value), given)
    if given.unit and expected.unit and given.unit != expected.unit:
        return False
    pairs = [(given.value, expected.value)]
    if given.unit == "%" and not expected.unit and abs(expected.value) <= 1:
        as_share = (given.value / 100, expected.value)
        pairs = [*pairs, as_share] if _IN_PERCENT.search(asked) else [as_share]
    if expected.unit == "%" and not given.unit and abs(given.value) < 1:
        pairs.append((given.value * 100, expected.value))
    for one, other in ((given, expected), (expected, given)):
        if one.scale and re.search(rf"(?i)(?:in|many|多少) ?{one.scale}", asked):
            pairs.append((one.value / SCALES[one.scale], other.value))
    return any(is_close(*pair) for pair in pairs)


def _restates(other: Quantity | str, first: Quantity | str) -> bool:
    """As "120 minutes" does after "2 hours, or"."""
    if isinstance(other, str) or isinstance(first, str) or other.unit == first.unit:
        return False
    if "%" in (other.unit, first.unit):
        return other.value * 100 == first.value or first.value * 100 == other.value
    return bool(other.unit and first.unit)


def is_close(given: Fraction, expected: Fraction) -> bool:
    """A whole number must be hit exactly, any other to one part in a million."""
    if expected.denominator == 1:
        return given == expected
    return abs(given - expected) <= abs(expected) * _TOLERANCE


def _mentions(text: str, given: frozenset[Fraction] = frozenset()) -> list[Mention[Quantity | str]]:
    """Of `12 - 2 = 10`, only the result. A number that the question gave is a weak mention."""
    found = list(_in_digits(text)) or [
        Mention[Quantity | str](Quantity(Fraction(value)), start, end)
        for value, start, end in spelt_numbers(text)
    ]
    kept = []
    for (value, start, end, _), following in zip(found, [*found[1:], None], strict=False):
        equals = _EQUALS.match(text, end)
        result = following if equals and following and following.start <= equals.end() + 3 else None
        exactly = equals and equals[0].endswith("=")
        # Of `10 = 12 - 2` and of `1/3 ≈ 0.33`, the left side stays.
        if result and (isinstance(value, str) or (exactly and not isinstance(result.value, str))):
            continue
        kept.append(Mention(value, start, end, isinstance(value, str) or value.value in given))
    return kept


def _without_bounds(text: str, given: frozenset[Fraction]) -> list[Mention[Quantity | str]]:
    """Neither "at least 10" nor "10 or more" says how many."""
    return [
        mention
        for mention in _mentions(text, given)
        if not _BOUND_BEFORE.search(text, max(0, mention.start - 12), mention.start)
        and not _BOUND_AFTER.match(text, mention.end)
    ]


def _years(text: str, given: frozenset[Fraction]) -> list[Mention[Quantity | str]]:
    """Beside a year, the 20 of "July 20, 1969" and the 11 of "Apollo 11" are no second guesses."""
    found = _mentions(text, given)
    kept = [m for m in found if not re.fullmatch(r"\d\d?", text[m.start : m.end])]
    return kept if any(not mention.weak for mention in kept) else found


def _in_digits(text: str) -> Iterator[Mention[Quantity | str]]:
    """A number that is part of an expression is none by itself: the mention is the expression."""
    spans = [match.span() for match in _EXPRESSION.finditer(text)]
    position = 0
    while match := _NUMBER.search(text, position):
        found = _quantity(match)
        start, end = match.start(), found[1] if found else match.end()
        around = [(a, b) for a, b in spans if a < end and b > start] or [(start, end)]
        first, last = min(start, max(position, around[0][0])), max(end, around[-1][1])
        if found and first == start and not text[end:last].strip("}"):
            yield Mention(found[0], start, end)
        else:
            yield Mention(text[first:last], first, last)
        position = last


def _quantity(match: re.Match[str]) -> tuple[Quantity, int] | None:
    """With where it ends, after its unit."""
    if len(match[0]) > _MAX_DIGITS:
        return None
    try:
        value = _decimal(match["top"] or match["digits"])
        value /= _decimal(match["bottom"] or match["below"] or "1")
    except (ValueError, ZeroDivisionError):
        return None
    if repeats := match["repeats"]:
        places = len((match["digits"] or "").partition(".")[2])
        value += Fraction(int(repeats), 10**places * (10 ** len(repeats) - 1))
    value += int(match["whole"] or 0) + Fraction(bool(match["half"]), 2)
    value *= Fraction(10) ** int(match["exponent"] or match["power"] or 0)
    scale = {"k": "thousand"}.get(word := (match["scale"] or "").lower(), word)
    value *= SCALES.get(scale, 1) * (-1 if match["sign"] or match["late_sign"] else 1)
    value += int(match["rest"] or 0)
    unit, end = unit_at(match.string, match.end())
    return Quantity(value, unit, scale), end


def _decimal(digits: str) -> Fraction:
    digits = re.sub(r",(?=\d\d?$)", ".", digits.strip("{} "))  # a decimal comma
    return Fraction(re.sub("[, _']", "", digits))
