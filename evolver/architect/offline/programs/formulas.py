"""Operators on Python's arithmetic. What they write works on numbers and on arrays alike."""

from __future__ import annotations

import ast
import random
from collections.abc import Callable
from dataclasses import dataclass

from evolver.architect.offline.edit import Edit, Material, log_uniform, spliced
from evolver.architect.offline.programs.sites import Formula, sites_of
from loaders.chain.syntax import build_tree

_SCALES = (0.01, 100)  # of a new constant, since nothing is known of the values it will meet
_LONGEST = 400  # characters; a longer formula may change or shrink, but not grow
# x and y are values; c is a place on their scale, and w a width around it.
_SHAPES = (
    *("{x}", "{x} * {y}", "{x} ** 2", "{x} / (abs({y}) + {c})", "{c} / (abs({x}) + {c})"),
    *("abs({x} - {c})", "({x} > {c})", "({x} < {c})", "(abs({x} - {c}) < {w})"),
    "1 / (1 + (({x} - {c}) / {w}) ** 2)",
)
_LIBRARY_SHAPES = (
    *("{lib}.sin({x} / {c})", "{lib}.cos({x} / {c})", "{lib}.tanh({x} / {c})"),
    *("{lib}.exp(-abs({x}) / {c})", "{lib}.log1p(abs({x}))", "{lib}.sqrt(abs({x}))"),
)


@dataclass(frozen=True)
class _Pick:
    """One formula of the parent."""

    source: str
    formula: Formula
    library: str  # the name under which it has numpy or else `math`, if either
    rng: random.Random

    def text(self, span: range) -> str:
        return f"({self.source[span.start : span.stop]})"

    def part(self) -> range:
        """Large ones more often, or a term that only luck put in would soak up the edits."""
        parts = self.formula.parts
        return self.rng.choices(parts, [len(part) ** 2 for part in parts])[0]

    def value(self) -> str:
        """A variable, most often one that the formula already has, or else one of its parts."""
        names = self.formula.variables
        if names and self.rng.random() < 0.85:
            return self.rng.choices(names, [1 / place for place in range(1, len(names) + 1)])[0]
        return self.text(self.part())

    def shape(self, x: str) -> str:
        shape = self.rng.choice(_SHAPES + (_LIBRARY_SHAPES if self.library else ()))
        c = log_uniform(self.rng, *_SCALES)
        w = log_uniform(self.rng, c / 5, c)
        return shape.format(x=x, y=self.value(), c=c, w=w, lib=self.library)


_Change = tuple[range, str]


def _on_formula(
    change: Callable[[_Pick], _Change | None],
) -> Callable[[Material], Edit | None]:
    def apply(material: Material) -> Edit | None:
        source, rng = material.source, material.rng
        sites = sites_of(source, material.python)
        if not sites.formulas:
            return None
        # What is returned or already long matters more than an index's `i + 1`.
        weights = [len(f.parts) + 6 * f.returned for f in sites.formulas]
        [formula] = rng.choices(sites.formulas, weights)
        if not (found := change(_Pick(source, formula, sites.numpy or sites.math, rng))):
            return None
        whole, (span, text) = formula.span, found
        changed = source[whole.start : span.start] + text + source[span.stop : whole.stop]
        try:
            tidy = ast.unparse(build_tree(f"({changed})"))
        except SyntaxError:
            return None
        if len(tidy) > max(_LONGEST, len(whole)):
            return None
        before, after = source[: whole.start].rstrip(), source[whole.stop :].lstrip(" ")
        alone = before.endswith(("=", "(", "[", ",", "return")) and after[:1] in "\r\n)],#"
        edited = spliced(source, [(whole, tidy if alone else f"({tidy})")])
        return Edit(edited, f"Make line {formula.line} compute {tidy}")

    return apply


@_on_formula
def add_term(pick: _Pick) -> _Change:
    span, size = pick.formula.span, log_uniform(pick.rng, *_SCALES)
    return span, f"{pick.text(span)} {pick.rng.choice('+-')} {size} * {pick.shape(pick.value())}"


@_on_formula
def modulate(pick: _Pick) -> _Change:
    span, size = pick.part(), log_uniform(pick.rng, *_SCALES)
    factor = f"1 {pick.rng.choice('+-')} {size} * {pick.shape(pick.value())}"
    return span, f"({pick.text(span)} * ({factor}))"


@_on_formula
def scale_part(pick: _Pick) -> _Change:
    span = pick.part()
    return span, f"({log_uniform(pick.rng, 0.5, 2)} * {pick.text(span)})"


@_on_formula
def reshape_part(pick: _Pick) -> _Change:
    span = pick.part()
    return span, f"(1.0 * {pick.shape(pick.text(span))})"


@_on_formula
def replace_part(pick: _Pick) -> _Change:
    return pick.rng.choice(pick.formula.parts), pick.value()


@_on_formula
def swap_operator(pick: _Pick) -> _Change | None:
    if not pick.formula.operators:
        return None
    return pick.rng.choice(pick.formula.operators), pick.rng.choice("+-*/")


@_on_formula
def prune(pick: _Pick) -> _Change | None:
    """Put one of a part's own operands in its place."""
    outer = pick.rng.choice(pick.formula.parts)
    inner = [p for p in pick.formula.parts if p != outer and p[0] in outer and p[-1] in outer]
    return (outer, pick.text(pick.rng.choices(inner, list(map(len, inner)))[0])) if inner else None
