"""Find the numbers and the formulas inside a program's blocks."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from evolver.architect.offline import tree
from loaders.programs.regions import Regions, split

# For other languages: step over comments and strings, and take the decimal numbers.
_TOKEN = re.compile(
    r"""(?://|\#|--\s)[^\n]* | /\*.*?(?:\*/|\Z) | "(?:[^"\\\n]|\\.)*+"
      | (?<![\w.$])(?P<number>(?:\d+\.\d+|[1-9]\d*|0)(?:[eE][-+]?\d+)?)(?=f?(?![\w.]))""",
    re.VERBOSE | re.DOTALL,
)
_ARITHMETIC = (cst.Add, cst.Subtract, cst.Multiply, cst.Divide, cst.Power)
_OPAQUE = (cst.Index, cst.Slice, cst.Annotation, cst.Decorator, cst.MatchValue, cst.FormattedString)
_OWN_SCOPE = (cst.Lambda, cst.BaseComp)
_NOT_NUMBERS = (cst.BaseString, cst.List, cst.Tuple, cst.BaseComp, cst.Dict, cst.Set)
_NO_VARIABLES = ("self", "cls", "None", "True", "False")


@dataclass(frozen=True)
class Number:
    span: range
    value: int | float
    line: int


@dataclass(frozen=True)
class Formula:
    """A whole arithmetic expression, or a value that is returned."""

    span: range
    line: int
    parts: tuple[range, ...]  # itself first, then its operands and theirs
    operators: tuple[range, ...]
    variables: tuple[str, ...]  # those in scope that seem to hold numbers
    returned: bool


@dataclass(frozen=True)
class Sites:
    numbers: tuple[Number, ...]
    formulas: tuple[Formula, ...] = ()
    numpy: str = ""  # the names under which these are imported, if they are
    math: str = ""


@lru_cache(maxsize=32)
def sites_of(source: str, python: bool) -> Sites:
    found = _Finder(source).sites() if python else Sites(_numbers_in_text(source))
    spans = _blocks(source)

    def is_open(span: range) -> bool:
        return any(span.start in block and span.stop <= block.stop for block in spans)

    return Sites(
        tuple(n for n in found.numbers if is_open(n.span) and abs(n.value) < 1e300),
        tuple(formula for formula in found.formulas if is_open(formula.span)),
        found.numpy,
        found.math,
    )


def _numbers_in_text(source: str) -> tuple[Number, ...]:
    return tuple(
        Number(range(*found.span()), _value(text), source.count("\n", 0, found.start()) + 1)
        for found in _TOKEN.finditer(source)
        if (text := found["number"])
    )


def _value(text: str) -> int | float:
    return math.inf if len(text) > 100 else int(text) if text.isdecimal() else float(text)


class _Finder:
    def __init__(self, source: str) -> None:
        wrapper = MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)
        self._module = wrapper.module
        self._places = wrapper.resolve(PositionProvider)
        lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)", source)
        self._starts = [0, 0, *accumulate(map(len, lines))]
        self._numbers: list[Number] = []
        self._formulas: list[Formula] = []

    def sites(self) -> Sites:
        self._visit(self._module, [])
        imported = {
            alias.evaluated_name: alias.evaluated_alias or alias.evaluated_name
            for statement in tree.walk(self._module, skip=(cst.IndentedBlock,))
            if isinstance(statement, cst.Import)
            for alias in statement.names
        }
        libraries = (imported.get(name, "") for name in ("numpy", "math"))
        return Sites(tuple(self._numbers), tuple(self._formulas), *libraries)

    def _span(self, node: cst.CSTNode) -> range:
        start, end = self._places[node].start, self._places[node].end
        return range(self._starts[start.line] + start.column, self._starts[end.line] + end.column)

    def _visit(self, node: cst.CSTNode, known: list[str], *, inside: bool = False) -> None:
        """`known` grows as the statements go by. `inside` says that a formula holds `node`."""
        if isinstance(node, _OPAQUE):
            return
        if isinstance(node, cst.Integer | cst.Float):
            size = int(node.value, 0) if isinstance(node, cst.Integer) else float(node.value)
            self._numbers.append(Number(self._span(node), size, self._places[node].start.line))
        elif isinstance(node, cst.FunctionDef):
            known = [name for name in tree.parameters(node) if _is_operand(name, node)]
            known = known or [name for name in tree.parameters(node) if name not in _NO_VARIABLES]
        elif isinstance(node, _OWN_SCOPE):
            known, inside = list(known), False
        elif isinstance(node, cst.Return) and node.value and _may_be_number(node.value):
            inside = self._add(node.value, known, returned=True)
        elif _is_arithmetic(node) and not inside:
            inside = self._add(node, known, returned=False)
        for child in node.children:
            if child is not _knots(node):
                self._visit(child, known, inside=inside)
        match node:
            case cst.Assign([cst.AssignTarget(cst.Name(name))], value) if _is_computed(value):
                known.append(name)

    def _add(self, node: cst.CSTNode, known: list[str], *, returned: bool) -> bool:
        parts = _parts(node)
        own = (part.value for part in parts if isinstance(part, cst.Name))
        operators = (part.operator for part in parts if isinstance(part, cst.BinaryOperation))
        formula = Formula(
            span=self._span(node),
            line=self._places[node].start.line,
            parts=tuple(map(self._span, parts)),
            operators=tuple(map(self._span, operators)),
            variables=tuple(dict.fromkeys((*own, *known))),
            returned=returned,
        )
        self._formulas.append(formula)
        return True


def _knots(node: cst.CSTNode) -> cst.Arg | None:
    """Those of `interp` have to stay in order, so only its heights are tuned."""
    match node:
        case cst.Call(cst.Attribute(attr=cst.Name("interp")), [_, knots, *_]):
            return knots
    return None


def _parts(node: cst.CSTNode) -> list[cst.CSTNode]:
    match node:
        case cst.BinaryOperation(left=left, right=right):
            return [node, *_parts(left), *_parts(right)]
        case cst.UnaryOperation(cst.Minus(), inner) | cst.Call(args=[cst.Arg(inner, None)]):
            return [node, *(_parts(inner) if _is_arithmetic(inner) else ())]
    return [node]


def _is_arithmetic(node: cst.CSTNode) -> bool:
    match node:
        case cst.BinaryOperation(left=left, operator=operator, right=right):
            return isinstance(operator, _ARITHMETIC) and all(map(_may_be_number, (left, right)))
        case cst.UnaryOperation(cst.Minus(), inner):
            return not isinstance(inner, cst.BaseNumber)
    return False


def _may_be_number(node: cst.CSTNode) -> bool:
    if isinstance(node, cst.Name):
        return node.value not in _NO_VARIABLES
    return not isinstance(node, _NOT_NUMBERS)


def _is_computed(value: cst.CSTNode) -> bool:
    return _is_arithmetic(value) or isinstance(value, cst.BaseNumber)


def _is_operand(name: str, function: cst.FunctionDef) -> bool:
    operands = (
        part for node in tree.walk(function) if _is_arithmetic(node) for part in _parts(node)
    )
    return any(isinstance(part, cst.Name) and part.value == name for part in operands)


def _blocks(source: str) -> list[range]:
    regions = split(source)
    return regions.spans() if isinstance(regions, Regions) else []
