"""Several seeds in one run: the further ones are its first proposals."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.engine.interfaces import Draft, Generator, Parents, Slot

EXTRA_SEEDS = "extra seeds"  # the decision that holds their sources


def extra_seeds(slot: Slot) -> list[str]:
    return slot.shared_decide(EXTRA_SEEDS, list) if slot.settings.exploration.extra_seed else []


@dataclass(frozen=True)
class ExtraSeeds:
    inner: Generator

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        if slot.number > len(names := slot.settings.exploration.extra_seed):
            return await self.inner.propose(slot, parents)
        source = extra_seeds(slot)[slot.number - 1]
        intent = f"seed {slot.number + 1} of {len(names) + 1}"
        return Draft(source=source, parents=(), generator="seed", intent=intent)
