"""The state of a run after one commit. Components read it; only the engine makes it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from archive.events import Note, Proposal, Standing
from archive.usage import Usage
from evolver.trials.objective import Mark, Objective

_RECENT_COMMITS = 80

Marks = Mapping[str, Mark]  # by task digest; repeated trials of a task are averaged
Result = tuple[str, str, float]  # a source's SHA, a task's digest, and the mark's value


@dataclass(frozen=True, kw_only=True)
class RunView:
    """Immutable, and from the train split alone."""

    seed: str
    champion: str
    objective: Objective
    temperature: float  # the architect's
    survivors: tuple[str, ...] = ()  # of the last generation to end
    population: tuple[str, ...] = ()  # the survivors, and the children since
    proposals: tuple[Proposal, ...] = ()  # in commit order; the first is the seed's
    candidates: Mapping[str, Proposal] = field(default_factory=dict)  # what made each
    standings: Mapping[str, Standing] = field(default_factory=dict)
    marks: Mapping[str, Marks] = field(default_factory=dict)
    visits: Mapping[str, int] = field(default_factory=dict)
    fingerprints: Mapping[str, str] = field(default_factory=dict)  # to the candidate's SHA
    trial_costs: Mapping[str, Usage] = field(default_factory=dict)  # of its mean trial
    spent: Usage = field(default_factory=Usage)  # by committed proposals
    writing: Usage = field(default_factory=Usage)  # what a child has lately cost to write
    common: tuple[str, ...] = ()  # the tasks on which champions are compared: the seed's first
    trials: int = 0
    seconds: float = 0.0  # journalled, so it is the same on every pass
    notes: tuple[Note, ...] = ()
    hints: tuple[str, ...] = ()  # for the architect
    pinned: frozenset[str] = frozenset()  # always survive, and are finalists
    provisional: frozenset[str] = frozenset()  # those pins that their maker may take back
    banned: frozenset[str] = frozenset()  # never a parent, a survivor or the winner
    repeats: Mapping[str, int] = field(default_factory=dict)  # trials a task, where not one
    stop: tuple[int, str] | None = None  # at which proposal steering ended the search, and why

    @cached_property
    def recent(self) -> tuple[tuple[Result, ...], ...]:
        """What each of the latest commits found out."""
        # A candidate's marks are in the order of their commits, whose standings count them.
        counted: dict[str, int] = {}
        commits = []
        for proposal in self.proposals:
            commits.append([(s.sha, counted.get(s.sha, 0), s.tasks) for s in proposal.standings])
            counted |= {s.sha: s.tasks for s in proposal.standings}
        return tuple(
            tuple(
                (sha, task, mark.value)
                for sha, start, end in commit
                for task, mark in [*self.marks.get(sha, {}).items()][start:end]
                if mark.value is not None
            )
            for commit in commits[-_RECENT_COMMITS:]
        )

    def ranked(self, shas: tuple[str, ...] | None = None) -> list[Standing]:
        """Best first, without the banned; of equals, the older. By default all candidates."""
        pool = (self.standings[sha] for sha in (self.standings if shas is None else shas))
        allowed = (standing for standing in pool if standing.sha not in self.banned)
        return sorted(allowed, key=lambda standing: standing.rank, reverse=True)

    def twin(self, sha: str | None, fingerprint: str | None) -> str | None:
        """The candidate that a source duplicates. A stored fingerprint may be of another kind."""
        return sha if sha in self.candidates else self.fingerprints.get(fingerprint or "")

    def line(self, sha: str) -> list[str]:
        """The candidate, its first parent, and so on back to a seed."""
        line = [sha]
        while (made := self.candidates.get(line[-1])) and made.parents:
            line.append(made.parents[0])
        return line
