"""A case: the way from a seed to a champion, and how it is taken again from another parent."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import libcst as cst
from pydantic import TypeAdapter, ValidationError

from evolver.architect.offline.edit import Material
from evolver.architect.offline.operators import OPERATORS
from evolver.knowledge.record import Record
from evolver.text.forms import Form

_OPERATORS = {operator.name: operator for operator in OPERATORS}


@dataclass(frozen=True, kw_only=True)
class StoredCase:
    mode: str
    seed: str  # sources
    parent: str
    champion: str
    operators: list[str]  # the offline architect's, along the way
    gain: float  # over the seed, on train tasks that both had seen
    ci_low: float
    tasks: int

    @staticmethod
    def of(record: Record) -> StoredCase | None:
        """None for data of another form, since anyone in a team may write to the store."""
        try:
            return _CASE.validate_python(record.data)
        except ValidationError:
            return None

    def children(self, source: str, form: Form, rng: random.Random) -> Iterator[str]:
        """By the whole edit, by its last step, and by its operators. They may be invalid."""
        for base in dict.fromkeys((self.seed, self.parent)):
            if merged := form.merge(base, source, self.champion):
                yield merged
        if self.operators:
            with suppress(cst.ParserSyntaxError):
                for name in self.operators:
                    operator = _OPERATORS.get(name)
                    if operator and (edit := operator.apply(Material(source, rng))):
                        source = edit.source
                yield source


_CASE = TypeAdapter(StoredCase)
