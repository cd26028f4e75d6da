"""Conditions such as `tokens <= 2000` or `score >= seed - 0.02`. They are parsed, never run."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from evolver.errors import BadInput
from evolver.settings.schema import suggestion

_COMPARE = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_MIRROR = str.maketrans("<>", "><")
_NUMBER = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CONDITION = re.compile(
    rf"(?P<name>[^<>=!]+?) ?(?P<sign>{'|'.join(_COMPARE)}) ?(?:(?P<bound>[-+]?{_NUMBER})"
    rf"|(?:(?P<factor>{_NUMBER}) ?\* ?)?(?P<seed>seed)(?P<offset> ?[-+] ?{_NUMBER})?)"
)
_LONGEST = 200


@dataclass(frozen=True)
class Condition:
    text: str
    name: str
    sign: str
    offset: float
    factor: float | None  # on the seed's value, if the bound depends on it

    def holds(self, values: Mapping[str, float], seed: Mapping[str, float]) -> bool:
        """What was not measured does not hold."""
        if self.name not in values or (self.factor is not None and self.name not in seed):
            return False
        bound = self.offset + (self.factor * seed[self.name] if self.factor else 0.0)
        return bool(_COMPARE[self.sign](values[self.name], bound))

    def mirrored(self) -> Condition:
        """The same condition, for values that are stored as their negatives."""
        return replace(self, sign=self.sign.translate(_MIRROR), offset=-self.offset)

    def check_name(self, known: Collection[str]) -> None:
        if self.name not in known:
            hint = suggestion(self.name, known)
            raise BadInput(
                f"{self.text!r} names no metric of this run ({', '.join(sorted(known))}){hint}"
            )


def parse(given: str) -> Condition:
    text = " ".join(given.split())
    if len(text) <= _LONGEST and (found := _CONDITION.fullmatch(text)):
        offset = float((found["bound"] or found["offset"] or "0").replace(" ", ""))
        factor = float(found["factor"] or 1) if found["seed"] else None
        if math.isfinite(offset) and math.isfinite(factor or 0):
            return Condition(text, found["name"], found["sign"], offset, factor)
    raise BadInput(
        f"cannot read the condition {text[:80]!r}: write a metric, one of "
        f"{' '.join(_COMPARE)} and a number, as in 'tokens <= 2000'"
    )
