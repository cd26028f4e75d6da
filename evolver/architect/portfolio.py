"""Generators whose proposals differ much in cost share the budget by what each has gained."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from evolver.architect.bandit import MEMORY, Pull, draw
from evolver.architect.results import gain
from evolver.engine.interfaces import Draft, Generator, Parents, Slot

_PATIENCE = 3  # proposals in a row of one generator without a gain, before another has a turn


class Portfolio:
    def __init__(self, generators: Mapping[str, Generator]) -> None:
        self._generators = generators

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        name = self._choose(slot)
        draft = await self._generators[name].propose(slot, parents)
        return replace(draft, notes={**draft.notes, "chosen": name})

    def _choose(self, slot: Slot) -> str:
        view, names = slot.view, list(self._generators)
        if slot.number <= len(names):
            return names[slot.number - 1]
        made = [p for p in view.proposals[-MEMORY:] if p.notes.get("chosen") in names]
        priced = all(p.cost.usd or not p.cost.tokens for p in made)
        pulls = [
            Pull(p.notes["chosen"], gain(view, p), p.cost.usd if priced else p.cost.tokens)
            for p in made
        ]
        latest = pulls[-_PATIENCE:]
        stale = len(latest) == _PATIENCE and not any(pull.gain for pull in latest)
        if stale and len({pull.model for pull in latest}) == 1:
            names.remove(latest[0].model)
        return draw(names, [pull for pull in pulls if pull.model in names], slot.rng("generator"))
