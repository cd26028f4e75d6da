"""A run's side of the store. It reads once, and each read and write is pinned in its journal."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from pydantic import TypeAdapter

from evolver.engine.services import Services
from evolver.engine.slot import Slot
from evolver.errors import Diverged
from evolver.knowledge.location import BASE, check_location, open_store
from evolver.knowledge.model import Models, embedder_for
from evolver.knowledge.record import Hit, Kind
from evolver.knowledge.store import Store
from evolver.models.vectors import Embedding
from evolver.settings.groups import Settings
from evolver.text.sections import clip

T = TypeVar("T")

_TAKEN: dict[Kind, int] = {"idea": 256, "skill": 64, "case": 64}  # the nearest of each kind
_POOL = "knowledge/pool"
_SAMPLES = 6
_SAMPLE_CHARS = 160


@dataclass(frozen=True)
class Pool:
    """What the store had to offer when the run began."""

    scenario: str  # what the run is about, from the train split
    embedding: Embedding  # of the scenario
    hits: list[Hit]

    def of(self, kind: Kind) -> list[Hit]:
        """The nearest to the scenario first."""
        return [hit for hit in self.hits if hit.record.kind == kind]


_FORM = TypeAdapter(Pool)


class Library:
    def __init__(self, settings: Settings) -> None:
        check_location(settings.knowledge)  # before the run saves its settings
        self._settings = settings
        self._pool: Pool | None = None

    async def pinned(self, services: Services, name: str, step: Callable[[Store], Any]) -> Any:
        """Do `step` once in the life of the run. Later passes get its JSON result, and no store.

        A crash may come between the two, so a write must be harmless to repeat.
        """
        journal, name, result = services.journal, f"knowledge/{name}", None
        if journal.decision(name) is None:
            base = Path(journal.decide(BASE, os.getcwd))
            result = await asyncio.to_thread(self._with_store, base, step)
        return journal.decide(name, lambda: result)

    async def take_pool(self, services: Services, slot: Slot) -> None:
        """The run's one reading of the store, as the seed is committed."""
        scenario = _scenario(slot)
        model = await self.pinned(services, "embedder", lambda s: embedder_for(s, self._settings))
        if services.journal.decision(_POOL) is None:
            await services.gateway.check("embedding", model)
        [embedding] = await slot.meter.embed([scenario], model)

        def nearest(store: Store) -> Any:
            found = (store.search(embedding, kinds=[k], limit=n) for k, n in _TAKEN.items())
            return _FORM.dump_python(Pool(scenario, embedding, list(chain(*found))))

        await self.pinned(services, "pool", nearest)

    def pool(self, slot: Slot) -> Pool:
        if self._pool is None:
            self._pool = _FORM.validate_python(slot.shared_decide(_POOL, _not_taken))
        return self._pool

    def models(self, slot: Slot) -> Models:
        return Models(slot.meter, self.pool(slot).embedding.model)

    def _with_store(self, base: Path, step: Callable[[Store], Any]) -> Any:
        with open_store(self._settings.knowledge, base=base) as store:
            return step(store)


def _not_taken() -> NoReturn:
    raise Diverged("the journal holds no reading of the knowledge store")


def share_for(slot: Slot, items: Sequence[T]) -> Sequence[T]:
    """This proposal's share. Whoever had the same share before it has been committed.

    So proposals under way together never hold the same item, and timing decides nothing.
    """
    hands = slot.lookahead | 1  # odd, to miss two generators' alternation
    return items[(slot.number - 1) % hands :: hands]


def used(slot: Slot, note: str) -> Iterator[str]:
    """The ids that committed proposals list under `note`."""
    return (id for proposal in slot.view.proposals for id in proposal.notes.get(note, ()))


def _scenario(slot: Slot) -> str:
    problem = slot.problem
    tasks = [task for _, task in sorted(problem.train_tasks.items())[:_SAMPLES]]
    parts = [clip(problem.description, 1000), *(clip(t.query, _SAMPLE_CHARS) for t in tasks)]
    return "\n".join(filter(str.strip, parts)) or clip(problem.seed, 1000)
