"""The run's lines of descent, read from the notes that `Checkpoints` records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from archive.events import Note, Proposal
from evolver.engine.view import RunView

JOINT = 0  # the champion's own line, in which the seed stands and the islands end
OPENED, ADVANCED = "trace opened", "trace advanced"


@dataclass(frozen=True, kw_only=True)
class Island:
    number: int  # from 1
    lane: int  # islands of one lane follow each other; only the last gets new proposals
    opened: int  # after this proposal
    inherited: Sequence[str]  # the bests that led to its root, and the root
    gained: Sequence[str] = ()  # its own bests, oldest first
    until: float | None = None  # on the run's clock, where its time is limited

    def line(self, view: RunView) -> list[str]:
        # A further seed is not there before its own proposal is committed.
        known = (sha for sha in (*self.inherited, *self.gained) if sha in view.candidates)
        allowed = [sha for sha in known if sha not in view.banned]
        return allowed or [view.champion]

    def best(self, view: RunView) -> str:
        return self.line(view)[-1]

    def proposals(self, view: RunView) -> Iterator[Proposal]:
        """The newest first."""
        since = reversed(view.proposals[self.opened :])
        return (proposal for proposal in since if proposal.trace == self.number)


def read_islands(notes: Sequence[Note]) -> dict[int, Island]:
    """By number, oldest first."""
    islands: dict[int, Island] = {}
    for note in notes:
        if note.topic == OPENED:
            islands[note.data["number"]] = Island(**note.data)
        elif note.topic == ADVANCED:
            island = islands[note.data["trace"]]
            islands[island.number] = replace(island, gained=(*island.gained, note.data["best"]))
    return islands


def open_islands(islands: dict[int, Island]) -> dict[int, Island]:
    """By lane."""
    return {island.lane: island for island in islands.values()}


def bests(view: RunView, islands: dict[int, Island]) -> list[str]:
    """Of all islands, open or not, best first. Neither the seed nor the champion is among them."""
    shas = dict.fromkeys(island.best(view) for island in islands.values())
    return [s.sha for s in view.ranked(tuple(shas)) if s.sha not in (view.seed, view.champion)]
