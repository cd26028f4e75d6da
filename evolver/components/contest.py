"""Whom a child has to beat: the champion, also where that changed while it was under way."""

from __future__ import annotations

from dataclasses import replace

from archive.usage import total
from evolver.architect.joining import join
from evolver.engine.interfaces import Child, Evaluator, Parents, RunView, Slot, Trims

_OVERTAKEN = "it won that race, but did not beat a newer champion"


class ChampionContest:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def rival(self, view: RunView, parents: Parents) -> str:
        return view.champion

    async def hold(self, slot: Slot, child: Child) -> Child:
        first = await self._best_version(slot, child)
        if not (first.evaluation and first.evaluation.won and first.evaluation.rival):
            return first
        await slot.catch_up(1)
        if (slot.rival, slot.view.objective.version) == (first.evaluation.rival, first.judged_by):
            return first

        # It beat a rival that has since been replaced, so it must meet the new one.
        slot.allowance.require_room_after(total([slot.view.spent, *slot.bills().values()]))
        again = await self._judged(slot, await _rebased(slot, first, first.evaluation.rival))
        if again.evaluation and again.evaluation.won:
            return again
        return replace(first, evaluation=replace(first.evaluation, won=False, reason=_OVERTAKEN))

    async def _best_version(self, slot: Slot, child: Child) -> Child:
        """The child without its idle edits, if that wins. They may have guarded against harm."""
        trims = self._evaluator if isinstance(self._evaluator, Trims) else None
        if trims and _is_new(slot, child) and (smaller := await trims.trim(slot, child)):
            smaller = await self._judged(slot, smaller)
            if smaller.evaluation and smaller.evaluation.won:
                return smaller
        return await self._judged(slot, child)

    async def _judged(self, slot: Slot, child: Child) -> Child:
        if not (child.sha and _is_new(slot, child)):
            return child
        version = slot.view.objective.version
        evaluation = await self._evaluator.evaluate(slot, child.sha)
        return replace(child, judged_by=version, evaluation=evaluation)


def _is_new(slot: Slot, child: Child) -> bool:
    return bool(child.fingerprint) and not slot.view.twin(child.sha, child.fingerprint)


async def _rebased(slot: Slot, child: Child, beaten: str) -> Child:
    """The same edit, made to the new rival. Where that fails, the child as it is."""
    draft, child = child.draft, replace(child, evaluation=None)
    if draft.source is None or draft.parents[:1] != (beaten,):
        return child
    base, theirs = slot.source(beaten), slot.source(slot.rival)
    joined = await join(slot, base, draft.source, theirs, additions=True)
    if joined is None:
        return child
    moved = replace(
        draft,
        source=joined.source,
        parents=tuple(dict.fromkeys((slot.rival, *draft.parents[1:]))),
        notes={**draft.notes, "written_for": beaten},
    )
    return await slot.enter(moved)
