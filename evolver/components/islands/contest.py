"""On an island, a child meets the island's best first, and then the champion."""

from __future__ import annotations

from dataclasses import replace

from evolver.components.contest import ChampionContest
from evolver.components.islands.island import JOINT
from evolver.engine.interfaces import (
    Child,
    Evaluation,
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
        """Islands see different tasks, so an island's best must meet the champion to replace it."""
        child = await super().hold(slot, child)
        own = child.evaluation
        if not (own and own.won and own.rival and child.sha) or child.flags:
            return child
        champion = slot.view.standings[slot.view.champion]
        if slot.rival == champion.sha:
            return child
        match = await self._among(slot.narrowed(rival=champion.sha), child.sha, JOINT)
        if match.won or champion.score is None:
            return replace(child, evaluation=match if match.won else own)
        # It still leads its island, but must not outrank the one that it lost to.
        ceiling = champion.score + min(match.gain or 0.0, -_HAIR * max(1.0, abs(champion.score)))
        score = ceiling if own.score is None else min(own.score, ceiling)
        return replace(child, evaluation=replace(own, score=score))

    async def _evaluate(self, slot: Slot, sha: str) -> Evaluation:
        return await self._among(slot, sha, slot.parents.trace)

    async def _among(self, slot: Slot, sha: str, island: int) -> Evaluation:
        """The evaluator sees the recent results of the rival's island alone.

        It takes them for what the rival can do, so those of others would pull all islands one way.
        """
        view = slot.view
        if view.proposals:
            islands = {island} if island else {JOINT, view.candidates[slot.rival].trace}
            kin = {member for member, made in view.candidates.items() if made.trace in islands}
            recent = (tuple(found for found in commit if found[0] in kin) for commit in view.recent)
            slot = slot.narrowed(view=replace(view, recent=tuple(recent)))
        return await self._evaluator.evaluate(slot, sha)
