"""Formulas: the same if they are written alike, or if algebra finds them equal."""

from __future__ import annotations

import re

from evolver.grading import algebra
from evolver.grading.claims import OR
from evolver.grading.final_answer import Answer, Passage
from evolver.grading.text import gold, plain
from evolver.grading.units import without_label, without_unit
from evolver.tasks.task import Task

_MAX_CHARS = 1000
_FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|exp|sqrt|pi|inf(?:inity)?"
_WORD = re.compile(
    rf"(?<![\\A-Za-z{{])(?!(?:{_FUNCTIONS})\b)[A-Za-z]{{3,}}|\b(?:is|so|as|of|it|we)\b"
)
_NOTATION = re.compile(r"\\[a-zA-Z]{2}|\\\{|[\w)}]\^[\w({\\-]|[√π∞]|sqrt\(")
_ALGEBRA = re.compile(
    # A variable, and not as in e-mail or n/a.
    r"(?!n/a$)(?=.*\b\d*[a-z]\b)(?=.*\d|.*[+=<>*]|[a-z][-/][a-z]$)"
    r"[-(]*+[\w.]++(?:(?: ?[-+*/=<>≤≥(),])++ ?[\w.]++)++\)*+"
    r"|-?\d{1,3}[abinxyz]{1,2}|-[a-z]"  # 2x, but not 1990s
    r"|[(\[{] ?-?[\d./]+(?:, ?-?[\d./]+)+ ?[)\]}]"  # a point, an interval or a set
)
_LISTED = re.compile(r"-?[\d./]+(?:, ?-?[\d./]+)+")
_ANY_ORDER = re.compile(
    r"(?is)(?!.*\b(?:sort|(?<!any )order))(?=.*\b(?:all|roots|solutions|solve)\b)"
)
_DELIMITED = re.compile(r"\$\$(.+?)\$\$|\$([^$\n]+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_TO_LATEX = (
    (r"\\[dtc]frac", r"\\frac"),
    (r"(?:√|(?<![\\a-z])sqrt) ?(?:\(([^()]*)\)|\{([^{}]*)\}|(\d+|\w))", r"\\sqrt{\1\2\3}"),
    (r"\\sqrt ?(\w)", r"\\sqrt{\1}"),
    (r"\\frac ?(\w|\{[^{}]*\}) ?(\w)", r"\\frac\1{\2}"),
    (r"\\frac ?(\w)", r"\\frac{\1}"),
    (r"π|(?<![\\a-z])pi\b", r"\\pi "),
    (r"∞|(?<![\\a-z])inf(?:inity)?\b", r"\\infty "),
    (r"≤|<=|\\leq\b", r"\\le "),
    (r"≥|>=|\\geq\b", r"\\ge "),
    (r"≠| !=|\\neq\b", r"\\ne "),
    (r"∪", r"\\cup "),
    (r"±", r"\\pm "),
    (r"\*\*", "^"),
    (r"\^ ?(?:\(([^()]*)\)|(-?\d+|[a-z]))", r"^{\1\2}"),
    (r"[*×·]|\\times", r"\\cdot "),
    (r"°|\^\{?\\circ\}?", ""),
    (r" and ", ", "),
)
_FRACTION = re.compile(r"\\frac\{((?:[^{}]|\{[^{}]*\})*)\}\{((?:[^{}]|\{[^{}]*\})*)\}")
_VARIABLE = re.compile(r"(?<![\\A-Za-z])[A-Za-z]")
_NAMED = re.compile(r"[A-Za-z](?:\([a-z]\))? ?(?:=|\\in\b|∈)")


def is_formula(answer: str, query: str = "") -> bool:
    text = plain(answer).strip("$ ")
    if len(answer) > _MAX_CHARS or len(_WORD.findall(plain(re.sub(r"\\text\{.*?\}", "", answer)))):
        return False
    if _LISTED.fullmatch(text):
        return bool(_ANY_ORDER.match(query))
    return bool(_NOTATION.search(text) or (len(text) < 200 and _ALGEBRA.fullmatch(text)))


def score(answer: Answer, task: Task) -> bool:
    given = next(filter(None, map(_stated, answer.passages)), "")
    return bool(given) and any(same_formula(gold(text), given) for text in task.answers)


def same_formula(expected: str, given: str) -> bool:
    if len(given) > _MAX_CHARS:
        return False
    expected = _latex(without_label(expected))
    given = _latex(given, constant=not _VARIABLE.search(expected))
    sides = [(expected, given)]
    if "=" not in expected and not re.search(f"[,;]|{OR}", given.rpartition("=")[0]):
        sides.append((expected, _NAMED.sub("", given.rpartition("=")[2], count=1)))
    elif "=" not in given and _NAMED.match(expected):
        sides.append((_NAMED.sub("", expected, count=1), given))
    if any(_spelling(one) == _spelling(other) for one, other in sides):
        return True
    return algebra.are_equal(expected, given)


def _stated(passage: Passage) -> str:
    """The formula that opens a marked passage, or the last one in prose. A hedge stays whole."""
    text = passage.text[: 4 * _MAX_CHARS] if passage.marked else passage.text[-4 * _MAX_CHARS :]
    text = _DELIMITED.sub(lambda m: " " + " ".join("".join(m.groups("")).split()) + " ", text)
    if "\\begin" in text:
        text = re.sub(r"(?s)\\begin.*\\end", lambda m: " ".join(m[0].split()), text)
    lines = [line for line in plain(text).splitlines() if line.strip()]
    for line in lines[:1] if passage.marked else reversed(lines):
        line = re.sub(r"(?<![\w)])\*\*|\*\*(?![\w(])|[`$]", "", line)
        if re.search(r"\bnot\b|n't\b", line.partition(",")[0]):
            return line
        pieces = re.split(rf"(?!and\b)(?:{_WORD.pattern})|\.(?!\d)|[。\u3040-\u9fff]", line)
        found = [piece.strip(" ,;:").removesuffix(" (") for piece in pieces]
        found = [piece for piece in found if re.search(r"[\d\\√π∞+^=/-]|^[a-z]$|\bpi|\binf", piece)]
        if found:
            return (
                line
                if re.search(OR, line) and len(found) > 1
                else found[0 if passage.marked else -1]
            )
    return ""


def _latex(formula: str, *, constant: bool = False) -> str:
    formula = without_unit(plain(formula).replace("$", "").strip(" ."), letters=constant)
    for written, latex in _TO_LATEX:
        formula = re.sub(written, latex, formula)
    return formula


def _spelling(latex: str) -> str:
    """One spelling for those that differ only in spaces, braces and the way to write a fraction."""

    def side(text: str) -> str:
        return f"({text})" if re.search(r"(?<=.)[-+]|/", re.sub(r"\([^()]*\)", "x", text)) else text

    def slashed(match: re.Match[str]) -> str:
        whole = match.string[: match.start()][-1:].isdigit()  # 3½ is not 31/2
        top, bottom = side(match[1]), side(match[2])
        single = re.fullmatch(r"\d+|\\?[a-z]+(?:\{[^{}]*\})?|\(.*\)|\w\^\{[^{}]*\}", bottom)
        spelt = f"{top}/{bottom if single else f'({bottom})'}"
        ends = re.match(r"[-+,)\]=]|$", match.string[match.end() :])
        return spelt if ends and not whole else f"({spelt})"

    text = re.sub(r"\\cdot(?= *[a-z(\\])", "", latex).replace(" ", "").replace("\\{", "{")
    text = _FRACTION.sub(slashed, text.replace("\\}", "}"))
    return re.sub(r"_\{(\w)\}", r"_\1", text)
