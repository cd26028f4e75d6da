"""What an operator is given, and what it gives back."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import libcst as cst


@dataclass(frozen=True)
class Material:
    module: cst.Module  # the parent
    rng: random.Random
    mate: str | None = None  # the source of a second parent
    ancestors: Sequence[str] = ()  # sources, nearest first


@dataclass(frozen=True)
class Edit:
    module: cst.Module
    intent: str  # one line


@dataclass(frozen=True)
class Operator:
    name: str  # stays the same between releases, since runs record it
    family: str  # what it changes: constant, context, prompt, answer or lineage
    apply: Callable[[Material], Edit | None]  # None where the parent offers it nothing to edit
    weight: float = 1.0  # how often it is drawn before the run has shown what pays
