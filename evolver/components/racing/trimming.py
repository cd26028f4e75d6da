"""Credit for each edit of a child: keep those that mend something, and leave out the rest."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from evolver.engine.interfaces import Child, Slot
from evolver.text.hunks import Hunk, applied, hunks

_MOST_EDITS = 4  # a child with more is a rewrite
_MOST_HUNKS = 8  # so is one with more, and grouping them takes a validation for each pair
_PROBES = 16  # tasks that each edit runs alone, so that all of them cost about one short race
_LUCKIER = 0.25  # of the way to a sure pass: that the child passed a task hints that luck can
_LEAST_CREDIT = 0.2  # tasks that an edit must mend, beyond luck and what the others do
_LEAST_SHARE = 0.15  # or this share of what the others leave, since more tasks give more luck
_EXPLAINED = 0.4  # if the edits alone mend less of what the child does, they work only together

Edit = list[Hunk]


async def trimmed(slot: Slot, child: Child, mended: Mapping[str, float]) -> Child | None:
    """None where all of it is to be kept. `mended` gives the parent's chance on each such task."""
    draft, parent = child.draft, slot.source(slot.rival)
    assert draft.source
    if not mended or not 1 < len(edits := await _edits(slot, parent, draft.source)) <= _MOST_EDITS:
        return None
    chances = dict(islice(mended.items(), _PROBES))
    tasks = [slot.problem.train_tasks[task] for task in chances]

    async def variant(kept: Sequence[Edit]) -> Child:
        source = applied(parent, [hunk for edit in kept for hunk in edit])
        note = {"edits": len(edits), "kept": len(kept), "from": child.sha}
        return await slot.enter(
            replace(draft, source=source, notes={**draft.notes, "trimmed": note})
        )

    alone = [(await variant([edit])).sha or "" for edit in edits]
    results = await asyncio.gather(*(slot.measure(sha, tasks) for sha in alone))
    earning = _earning(
        [[mark.value or 0.0 for mark in marks] for marks in results], [*chances.values()]
    )
    if not 0 < len(earning) < len(edits):
        return None
    smaller = await variant([edits[place] for place in earning])
    return None if smaller.draft.fault else smaller


async def _edits(slot: Slot, parent: str, child: str) -> list[Edit]:
    """The child's hunks, in groups that are each a valid change of the parent.

    One that cannot stand alone joins those before it, since a name is defined before it is used.
    """
    found = hunks(parent, child)
    if not 1 < len(found) <= _MOST_HUNKS:
        return []
    fingerprint = slot.problem.contract.fingerprint

    async def checked(edit: Edit) -> str | None:
        result = await slot.validate(applied(parent, edit))
        return None if result.rejection else fingerprint(result.source)

    edits: list[Edit] = []
    waiting: Edit = []  # what changes nothing so far, or needs what comes later
    for hunk in found:
        edit = [*waiting, hunk]
        for start in range(len(edits), -1, -1):
            joined = [*(earlier for group in edits[start:] for earlier in group), *edit]
            if (result := await checked(joined)) is not None:
                break
        if result in (None, fingerprint(parent)):
            waiting = edit
        else:
            edits[start:], waiting = [joined], []
    if waiting and edits:
        edits[-1] += waiting
    return edits if not edits or await checked(edits[-1]) else []


def _earning(results: Sequence[Sequence[float]], chances: Sequence[float]) -> list[int]:
    """The places of the edits to keep: the best, then each that mends what those before leave.

    `results` has each edit's value on each task, and `chances` the parent's.
    """
    luck = [chance + _LUCKIER * (1 - chance) for chance in chances]
    open_ = [1 - lucky for lucky in luck]  # how much each task has left to explain
    whole = sum(open_)
    kept: list[int] = []

    def credit(values: Sequence[float]) -> float:
        return sum(w * (v - lucky) for w, v, lucky in zip(open_, values, luck, strict=True))

    while rest := [place for place in range(len(results)) if place not in kept]:
        best = max(rest, key=lambda place: credit(results[place]))
        needed = max(_LEAST_CREDIT, _LEAST_SHARE * credit([1.0] * len(luck)))
        if kept and credit(results[best]) < needed:
            break
        kept.append(best)
        open_ = [w * (1 - value) for w, value in zip(open_, results[best], strict=True)]
    return sorted(kept) if sum(open_) <= (1 - _EXPLAINED) * whole else []
