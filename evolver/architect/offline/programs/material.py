"""What an operator on a program is given, and what it gives back."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from loaders.programs.regions import Regions, split


@dataclass(frozen=True)
class Material:
    source: str
    python: bool
    rng: random.Random
    mate: str | None = None  # the source of another good candidate
    previous: str | None = None  # the source that this one was made from


@dataclass(frozen=True)
class Edit:
    source: str
    intent: str  # one line


@dataclass(frozen=True)
class Operator:
    name: str  # stays the same between releases, since runs record it
    apply: Callable[[Material], Edit | None]  # None where the parent offers it nothing to edit
    weight: float = 1.0


def blocks(source: str) -> list[range]:
    regions = split(source)
    return regions.spans() if isinstance(regions, Regions) else []


def spliced(source: str, changes: Iterable[tuple[range, str]]) -> str:
    """The spans must not overlap."""
    for span, text in sorted(changes, key=lambda change: -change[0].start):
        source = source[: span.start] + text + source[span.stop :]
    return source


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    """For when not even the scale of a good value is known."""
    return float(f"{low * (high / low) ** rng.random():.3g}")
