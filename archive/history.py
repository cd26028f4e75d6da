"""The lineage of a run, folded from its events."""

from __future__ import annotations

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from archive.errors import NotFound
from archive.events import (
    Event,
    Finished,
    Generation,
    Leg,
    Note,
    Proposal,
    Regraded,
    Standing,
    Started,
)
from archive.hashing import short
from archive.journal import Journal
from archive.usage import Usage

IMPORTED = "import"  # the mode of a run that was read from a folder, and its candidates' generator
_COUNTS = ("compared", "missed", "fixed", "broken")


@dataclass
class Candidate:
    sha: str
    proposal: Proposal  # the one that made it
    at: float  # seconds into the run
    spent: Usage  # by the search, when it was committed
    standing: Standing | None = None
    visits: int = 0  # proposals that had it as a parent
    children: list[str] = field(default_factory=list)

    @property
    def parents(self) -> tuple[str, ...]:
        return self.proposal.parents

    @property
    def score(self) -> float | None:
        """On the run's common tasks. None if it was dropped before it had run them all."""
        return self.standing.measured if self.standing else None

    @property
    def debut(self) -> Standing | None:
        """Its standing when it was committed. Later trials and objectives move `standing`."""
        return self.proposal.standing

    @property
    def outcome(self) -> str:
        """`seed`, `imported`, `promoted` to champion, `dropped` by its evaluation, or `kept`."""
        if self.proposal.generator == IMPORTED:
            return "imported"
        if self.proposal.number == 0:
            return "seed"
        if self.proposal.champion == self.sha:
            return "promoted"
        return "kept" if (debut := self.debut) and debut.won else "dropped"

    def row(self) -> dict[str, Any]:
        """Flat JSON data, for a listing or a data frame."""
        standing = self.standing
        measured = standing if standing and standing.tasks else None
        raced = standing if standing and standing.compared else None
        return {
            "sha": self.sha,
            "generation": self.proposal.generation,
            "parents": list(self.parents),
            "score": self.score,
            "tasks": standing.tasks if standing else 0,
            "rival": standing.rival if standing else None,
            "common": standing.common if standing else 0,
            "gain": standing and (standing.lead if standing.common else standing.gain),
            **{name: raced and getattr(raced, name) for name in _COUNTS},
            "outcome": self.outcome,
            "fitness": measured.fitness if measured else None,
            "tokens": measured.tokens if measured else None,
            "visit_count": self.proposal.notes.get("visit_count", self.visits),
            "proposal": self.proposal.number,
            "trace": self.proposal.trace,
            "generator": self.proposal.generator,
            "intent": self.proposal.intent,
            "flags": list(self.proposal.flags),
        }


class History:
    """What the journal held at the last `refresh`."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.legs: list[Leg] = []
        self.proposals: list[Proposal] = []
        self.candidates: dict[str, Candidate] = {}  # in commit order
        self.generations: list[Generation] = []
        self.notes: list[Note] = []
        self.endings: list[Finished] = []
        self.regradings: list[Regraded] = []
        self.spent = Usage()  # by committed proposals
        self._champion = ""
        self._aliases: dict[str, str] = {}  # the names that imported candidates had
        self.objectives: list[Note] = []
        self._started: Started | None = None
        self._position = 0
        self.refresh()

    def refresh(self) -> list[Event]:
        """Catch up with a run that is going on, and return what is new."""
        events = []
        with _collector_paused():
            for position, at, event in self.journal.entries(self._position):
                self._position = position
                self._fold(event, at)
                events.append(event)
        return events

    @property
    def started(self) -> Started:
        if self._started is None:
            raise NotFound(f"{self.journal.database.folder} holds no run")
        return self._started

    @property
    def finished(self) -> Finished | None:
        """The ending of the latest leg, if that has one."""
        done = self.endings and self.endings[-1].leg == len(self.legs) - 1
        return self.endings[-1] if done else None

    @property
    def ending(self) -> Finished | None:
        """The latest of any leg. It stands until an extension of the run has one of its own."""
        return self.endings[-1] if self.endings else None

    @property
    def champion(self) -> str:
        """The search's, after its latest commit."""
        return self._champion or self.started.seed

    @property
    def best(self) -> str:
        """The winner of the latest ending; before there is one, the champion so far."""
        return self.ending.best if self.ending else self.champion

    @property
    def grader(self) -> str:
        return self.regradings[-1].grader if self.regradings else self.started.grader

    def objective(self, generation: float = math.inf) -> int:
        """The version in force now, or as `generation` closed. Only 0 is the user's own measure."""
        for note in reversed(self.objectives):
            if note.data["generation"] <= generation:
                return int(note.data["version"])
        return 0

    def measure(self, score: float | None) -> float | None:
        """A stored score as the user measures it: a run that minimizes stores the negative."""
        return -score if score and self.started.minimize else score

    def source(self, sha: str) -> str:
        return self.journal.database.text(sha)

    def find(self, name: str) -> Candidate:
        """By `best`, `seed`, or the start of a hash or of the name that it was imported under."""
        prefix = {"best": self.best, "seed": self.started.seed}.get(name, name.lower())
        if (whole := self._aliases.get(prefix, prefix)) in self.candidates:
            return self.candidates[whole]
        names = {**{sha: sha for sha in self.candidates}, **self._aliases}
        found = list({sha: None for key, sha in names.items() if prefix and key.startswith(prefix)})
        if len(found) > 1:
            some = ", ".join(map(short, found[:3]))
            raise NotFound(f"{name!r} fits {len(found)} candidates ({some}): give more digits")
        if not found:
            raise NotFound(f"no candidate's hash starts with {name!r}")
        return self.candidates[found[0]]

    def ancestry(self, sha: str) -> list[Candidate]:
        """The candidate and all of its ancestors, in commit order."""
        seen: dict[str, Candidate] = {}
        pending = [sha]
        while pending:
            if (next_sha := pending.pop()) in self.candidates and next_sha not in seen:
                seen[next_sha] = self.candidates[next_sha]
                pending += seen[next_sha].parents
        return sorted(seen.values(), key=lambda candidate: candidate.proposal.number)

    def _fold(self, event: Event, at: float) -> None:
        match event:
            case Started():
                self._started = event
            case Leg():
                self.legs.append(event)
            case Proposal():
                self._commit(event, at)
            case Generation():
                self.generations.append(event)
            case Note():
                self.notes.append(event)
                if event.topic == "objective":
                    self.objectives.append(event)
            case Regraded():
                self.regradings.append(event)
                self.spent = self.spent.plus(event.cost)
                self._rank(event)
            case Finished():
                self.endings.append(event)

    def _commit(self, proposal: Proposal, at: float) -> None:
        self.proposals.append(proposal)
        self.spent = self.spent.plus(proposal.cost)
        parents = [self.candidates[sha] for sha in proposal.parents if sha in self.candidates]
        for parent in parents:
            parent.visits += 1
        if proposal.fate == "accepted" and proposal.sha:
            self.candidates[proposal.sha] = Candidate(proposal.sha, proposal, at, self.spent)
            for parent in parents:
                parent.children.append(proposal.sha)
        if proposal.generator == IMPORTED and proposal.sha:
            self._aliases |= {name.lower(): proposal.sha for name in proposal.notes["names"]}
        self._rank(proposal)

    def _rank(self, event: Proposal | Regraded) -> None:
        self._champion = event.champion
        for standing in event.standings:
            self.candidates[standing.sha].standing = standing


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Events make no garbage, yet searching them for it takes a third of a long run's loading."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
