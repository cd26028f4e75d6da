"""The merge phase: join the other islands' bests to the champion, then refine what came of it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

from archive.hashing import short
from evolver.architect.joining import join
from evolver.components.islands.island import JOINT, bests, read_islands
from evolver.engine.interfaces import Draft, Generator, Parents
from evolver.engine.slot import Slot
from evolver.engine.view import Marks, RunView

_MATES = 6  # the most islands that are joined
_TRIES = 3  # for each
_CAUTION = 4  # imagined ties, which shrink a difference seen on few tasks


@dataclass(frozen=True)
class Merging:
    inner: Generator

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        if parents.trace != JOINT:
            return await self.inner.propose(slot, parents)
        # Each merge builds on the last, so wait for as long as one may be due.
        while (behind := slot.number - len(slot.view.proposals)) and not _all_joined(slot.view):
            await slot.catch_up(behind)
        champion, mate = slot.view.champion, next_mate(slot.view)
        if mate is None:
            return await self.inner.propose(slot, Parents((champion,), JOINT))
        base = common_ancestor(slot.view, champion, mate)
        draft = await _mechanical(slot, base, champion, mate)
        draft = draft or await self.inner.propose(slot, Parents((champion, mate), JOINT))
        return replace(draft, notes={**draft.notes, "merge": {"mate": mate, "base": base}})


def next_mate(view: RunView) -> str | None:
    """Of the islands' bests that the champion lacks: the least tried, then the most unlike it."""
    tries = Counter(p.notes["merge"]["mate"] for p in view.proposals if "merge" in p.notes)
    held = _ancestry(view, view.champion)
    due = [
        sha
        for sha in bests(view, read_islands(view.notes))[:_MATES]
        if tries[sha] < _TRIES and sha not in held and view.champion not in _ancestry(view, sha)
    ]
    own = view.marks.get(view.champion, {})
    return min(due, key=lambda s: (tries[s], -_adds(view.marks.get(s, {}), own)), default=None)


def common_ancestor(view: RunView, one: str, other: str) -> str:
    shared = _ancestry(view, one) & _ancestry(view, other)
    return max(shared, key=lambda sha: view.candidates[sha].number, default=view.seed)


def _all_joined(view: RunView) -> bool:
    latest = view.proposals[-1]
    return latest.number > 0 and latest.trace == JOINT and next_mate(view) is None


def _ancestry(view: RunView, sha: str) -> set[str]:
    """Itself too. A second parent counts only in a merge; elsewhere it may have lent one method."""
    found, queue = set(), [sha]
    while queue:
        if (sha := queue.pop()) not in found and (made := view.candidates.get(sha)):
            found.add(sha)
            queue += made.parents if "merge" in made.notes else made.parents[:1]
    return found


def _adds(mate: Marks, own: Marks) -> float:
    """What a child would gain if, on each task that both have seen, it matched the better."""
    pairs = ((mark.value, own[task].value) for task, mark in mate.items() if task in own)
    leads = [max(0.0, one - other) for one, other in pairs if one is not None and other is not None]
    return sum(leads) / (len(leads) + _CAUTION)


async def _mechanical(slot: Slot, base: str, champion: str, mate: str) -> Draft | None:
    """A valid and new child that costs no model call, if there is one."""
    joined = await join(slot, *map(slot.source, (base, champion, mate)))
    if joined is None or slot.twin(joined.source):
        return None
    intent = f"Add what {short(mate)} has changed since {short(base)}"
    return Draft(
        source=joined.source, parents=(champion, mate), generator=joined.way, intent=intent
    )
