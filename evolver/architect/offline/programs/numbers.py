"""Operators on constants. They work in any language."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping

from evolver.architect.offline.edit import Edit, Material, log_uniform, spliced
from evolver.architect.offline.programs.sites import Number, sites_of

_DIGITS = 6
_NUDGE, _JUMP = (0.01, 0.5), (0.5, 3)  # the size of a step, in the logarithm of a number


def nudge_number(material: Material) -> Edit | None:
    return _step_one(material, log_uniform(material.rng, *_NUDGE))


def jump_number(material: Material) -> Edit | None:
    return _step_one(material, log_uniform(material.rng, *_JUMP))


def nudge_several(material: Material) -> Edit | None:
    return _step_several(material, log_uniform(material.rng, *_NUDGE))


def jump_several(material: Material) -> Edit | None:
    return _step_several(material, log_uniform(material.rng, *_JUMP))


def repeat_step(material: Material) -> Edit | None:
    """Go further in the direction that made the parent."""
    share = -material.rng.choice((0.5, 1.0, 2.0))
    previous = next(iter(material.ancestors), None)
    return _towards(material, previous, share, "Go on as the last step did")


def blend_numbers(material: Material) -> Edit | None:
    share = material.rng.choice((-1.0, -0.5, 0.5))
    return _towards(material, material.mate, share, "Blend with another candidate")


def _step_one(material: Material, size: float) -> Edit | None:
    if not (numbers := _numbers(material)):
        return None
    rng = material.rng
    # A whole number is more often structure than a setting.
    [number] = rng.choices(numbers, [1 if isinstance(n.value, int) else 3 for n in numbers])
    return _with(material, {number: _stepped(number.value, size, rng)})


def _step_several(material: Material, size: float) -> Edit | None:
    """Numbers that stand together often belong together."""
    numbers = [number for number in _numbers(material) if isinstance(number.value, float)]
    if len(numbers) < 2:
        return None
    rng = material.rng
    count = rng.randint(2, min(len(numbers), rng.choice((2, 4, 64))))
    first = rng.randint(0, len(numbers) - count)
    size /= math.sqrt(count)
    return _with(material, {n: _stepped(n.value, size, rng) for n in numbers[first:][:count]})


def _numbers(material: Material) -> tuple[Number, ...]:
    return sites_of(material.source, material.python).numbers


def _stepped(value: float, size: float, rng: random.Random) -> float:
    if value == 0:
        return 1 if isinstance(value, int) else log_uniform(rng, 0.001, 1)
    moved = value * math.exp(rng.gauss(0, size))
    if isinstance(value, int):
        return round(moved) if round(moved) != value else value + rng.choice((-1, 1))
    return moved


def _towards(material: Material, other: str | None, share: float, intent: str) -> Edit | None:
    own, theirs = _numbers(material), sites_of(other, material.python).numbers if other else ()
    if len(own) != len(theirs):
        return None
    moved = {a: a.value + share * (b.value - a.value) for a, b in zip(own, theirs, strict=True)}
    edit = _with(material, {n: value for n, value in moved.items() if value != n.value})
    return edit and Edit(edit.source, f"{intent}: {edit.intent.removeprefix('Change ')}")


def _with(material: Material, values: Mapping[Number, float]) -> Edit | None:
    """A literal keeps its type, and its sign is no part of it."""
    texts = {
        number: repr(round(value) if isinstance(number.value, int) else _rounded(value))
        for number, value in values.items()
        if 0 <= value < math.inf
    }
    if not texts:
        return None
    (first, text), *others = texts.items()
    more = f", and {len(others)} more" if others else ""
    source = spliced(material.source, ((number.span, text) for number, text in texts.items()))
    return Edit(source, f"Change {first.value} to {text} on line {first.line}{more}")


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")
