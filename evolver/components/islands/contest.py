"""On an island, a child meets the island's best first, and then the champion."""

from __future__ import annotations

from dataclasses import replace

from evolver.components.contest import ChampionContest
from evolver.engine.interfaces import (
    Child,
    Evaluator,
    KeepsLines,
    Parents,
    RunView,
    Slot,
)

_HAIR = 1e-9


class IslandContest(ChampionContest):
    def __init__(self, evaluator: Evaluator, picker: KeepsLines) -> None:
        super().__init__(evaluator)
        self._picker = picker

    def rival(self, view: RunView, parents: Parents) -> str:
        return self._picker.rival(view, parents) if parents.shas else view.champion

    async def hold(self, slot: Slot, child: Child) -> Child:
        """An island's best must meet the champion to replace it."""
        child = await super().hold(slot, child)
        own = child.evaluation
        if not (own and own.won and own.rival and child.sha) or child.flags:
            return child
        champion = slot.view.standings[slot.view.champion]
        if slot.rival == champion.sha:
            return child
        match = await self._evaluator.evaluate(slot.narrowed(rival=champion.sha), child.sha)
        if match.won or champion.score is None:
            return replace(child, evaluation=match if match.won else own)
        # It still leads its island, but must not outrank the one that it lost to.
        ceiling = champion.score + min(match.gain or 0.0, -_HAIR * max(1.0, abs(champion.score)))
        score = ceiling if own.score is None else min(own.score, ceiling)
        return replace(child, evaluation=replace(own, score=score))
