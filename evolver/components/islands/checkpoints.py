"""Keep the islands: move each on to its new best, and end it when its selector says so."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from archive.events import Note, Proposal
from archive.hashing import sha256
from evolver.architect.results import passed
from evolver.components.islands.island import (
    ADVANCED,
    OPENED,
    Island,
    bests,
    open_islands,
    read_islands,
)
from evolver.components.seeds import extra_seeds
from evolver.engine.interfaces import Directive
from evolver.engine.slot import Slot
from evolver.engine.view import RunView
from evolver.errors import BadInput
from evolver.settings.exploration import ExplorationSettings

_BACK = 0.5  # the share of back-jumps that go one best back; the rest start from the seed


class Checkpoints:
    def __init__(self, settings: ExplorationSettings) -> None:
        if settings.jump_threshold > settings.jump_window:
            raise BadInput("--jump-threshold cannot be more than --jump-window")
        self._settings = settings

    async def steer(self, slot: Slot) -> Directive:
        view, latest = slot.view, slot.view.proposals[-1]
        if latest.number == 0:
            lanes = range(self._settings.traces)
            return Directive(notes=tuple(self._open(view, n + 1, n, _root(slot, n)) for n in lanes))

        notes, islands = [], read_islands(view.notes)
        if (island := islands.get(latest.trace)) and _advances(view, island, latest):
            best = {"trace": island.number, "best": latest.sha}
            notes.append(Note(topic=ADVANCED, name=str(latest.number), data=best))
            islands = read_islands((*view.notes, *notes))
        island = islands.get(latest.trace)
        if island and island in open_islands(islands).values() and self._is_over(view, island):
            notes.append(
                self._open(
                    view, len(islands) + 1, island.lane, self._restart(slot, island, len(islands))
                )
            )
        return _with_finalists(view, bests(view, islands)[: self._settings.traces], notes)

    def _is_over(self, view: RunView, island: Island) -> bool:
        settings = self._settings
        if island.until is not None:
            return view.seconds >= island.until
        if settings.checkpoint == "latest":
            return False
        window = list(islice(island.proposals(view), settings.jump_window))
        gains = sum(made.fate == "accepted" and made.sha in island.gained for made in window)
        return len(window) == settings.jump_window and gains < settings.jump_threshold

    def _restart(self, slot: Slot, ended: Island, earlier: int) -> Sequence[str]:
        """What the next island inherits."""
        back = self._settings.checkpoint == "back-jump" and slot.rng("jump").random() < _BACK
        return (ended.line(slot.view)[:-1] if back else []) or _root(slot, earlier)

    def _open(self, view: RunView, number: int, lane: int, inherited: Sequence[str]) -> Note:
        opened = view.proposals[-1].number
        data = {"number": number, "lane": lane, "opened": opened, "inherited": list(inherited)}
        if self._settings.checkpoint == "time-limited":
            data["until"] = view.seconds + self._settings.trace_seconds
        return Note(topic=OPENED, name=str(number), data=data)


def _root(slot: Slot, earlier: int) -> list[str]:
    """Islands start from the run's seeds in turn."""
    seeds = [slot.view.seed, *map(sha256, extra_seeds(slot))]
    return list(dict.fromkeys((seeds[0], seeds[earlier % len(seeds)])))


def _advances(view: RunView, island: Island, proposal: Proposal) -> bool:
    child = passed(proposal)
    if child is None:
        return False
    # One that was raced has met the island's best already.
    return bool(child.rival) or child.rank > view.standings[island.best(view)].rank


def _with_finalists(view: RunView, wanted: Sequence[str], notes: list[Note]) -> Directive:
    """Pin the islands' bests, so that they reach validation. Pins that others made are left."""
    others = view.pinned - view.provisional
    ours = frozenset(wanted) - others
    return Directive(pinned=others | ours, provisional=ours, notes=tuple(notes))
