"""Who plans an objective and writes its scorer: a model, or rules."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from archive.events import Note
from evolver.engine.slot import Slot
from evolver.goals.analyzer import Findings
from evolver.goals.documents import GoalPlan
from evolver.goals.ranking import Proxy, Ranking

Vet = Callable[[str], Awaitable[Proxy]]


class Refused(Exception):
    """A plan or a scorer is of no use. The message says why, in words that allow a repair."""


@dataclass(frozen=True, kw_only=True)
class Brief:
    slot: Slot
    goal: str
    ranking: Ranking  # the one in force
    findings: Findings
    metrics: Sequence[str]
    rounds: Sequence[Note]  # the earlier ones

    @property
    def current(self) -> GoalPlan | None:
        return self.ranking.proxy.plan if self.ranking.proxy else None


class Author(Protocol):
    @property
    def roles(self) -> tuple[str, ...]: ...

    async def plan(self, brief: Brief) -> GoalPlan:
        """Raises `Refused` if it has no valid plan."""

    async def implement(self, brief: Brief, plan: GoalPlan, vet: Vet) -> Proxy:
        """`vet` validates and probes a scorer's source. Both raise `Refused`."""
