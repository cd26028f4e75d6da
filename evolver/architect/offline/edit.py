"""What an operator is given, and what it gives back."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import libcst as cst


@dataclass(frozen=True)
class Material:
    source: str  # the parent's
    rng: random.Random
    mate: str | None = None  # the source of a second parent
    ancestors: Sequence[str] = ()  # sources, nearest first
    python: bool = True  # a program may be in any language

    @cached_property
    def module(self) -> cst.Module:
        return cst.parse_module(self.source)


@dataclass(frozen=True)
class Edit:
    source: str
    intent: str  # one line


@dataclass(frozen=True)
class Operator:
    name: str  # stays the same between releases, since runs record it
    family: str  # what it changes: constant, formula, context, prompt, answer or lineage
    apply: Callable[[Material], Edit | None]  # None where the parent offers it nothing to edit


def spliced(source: str, changes: Iterable[tuple[range, str]]) -> str:
    """The spans must not overlap."""
    for span, text in sorted(changes, key=lambda change: -change[0].start):
        source = source[: span.start] + text + source[span.stop :]
    return source


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    """For when not even the scale of a good value is known."""
    return float(f"{low * (high / low) ** rng.random():.3g}")
