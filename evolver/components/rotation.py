"""Several generators in one run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from evolver.engine.interfaces import Draft, Generator, Parents
from evolver.engine.slot import Slot


@dataclass(frozen=True)
class Rotation:
    """They take turns."""

    generators: Sequence[Generator]

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        generator = self.generators[(slot.number - 1) % len(self.generators)]
        return await generator.propose(slot, parents)
