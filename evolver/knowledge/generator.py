"""Children from stored cases, with no model call. Each is validated and scored like any other."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable

from archive.events import Fault
from evolver.engine.interfaces import Draft, Generator, Parents
from evolver.engine.slot import Slot
from evolver.knowledge.cases import StoredCase
from evolver.knowledge.pool import Library, share_for, used
from evolver.knowledge.record import Record
from evolver.settings.groups import Settings
from evolver.text.forms import form_of

NAME = "knowledge"
_TRIED = 12  # cases, for one proposal


class KnowledgeGenerator:
    def __init__(self, settings: Settings) -> None:
        self._library = Library(settings)

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        """A case that is new to the run. Failing that any, since this parent may be new to it."""
        if draft := await self.recall(slot, parents):
            return draft
        cases = self._cases(slot)
        slot.rng(NAME).shuffle(cases)
        fault = Fault("edit", None, "no stored case gives a new child of this parent")
        nothing = Draft(source=None, parents=parents.shas[:1], generator=NAME, fault=fault)
        return await _first_new(slot, parents.shas[0], cases) or nothing

    async def recall(self, slot: Slot, parents: Parents) -> Draft | None:
        """From a case that no other proposal has replayed or is replaying."""
        replayed = set(used(slot, "cases"))
        own = share_for(slot, self._cases(slot))
        return await _first_new(slot, parents.shas[0], (c for c in own if c[0].id not in replayed))

    def _cases(self, slot: Slot) -> list[tuple[Record, StoredCase]]:
        """The most promising first: a large gain on a similar problem."""
        found = [
            (max(similarity, 0.01) * case.gain, record, case)
            for record, similarity in self._library.pool(slot).of("case")
            if (case := StoredCase.of(record)) and case.mode == slot.problem.contract.name
        ]
        return [(record, case) for _, record, case in sorted(found, key=lambda row: -row[0])]


class Recalling:
    """Gives the run's first proposals to stored cases, where those apply."""

    def __init__(self, inner: Generator, settings: Settings) -> None:
        self._inner = inner
        self._cases = KnowledgeGenerator(settings)
        self._recalls = settings.knowledge.recalls

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        due = slot.number <= self._recalls and len(parents.shas) == 1
        draft = await self._cases.recall(slot, parents) if due else None
        return draft or await self._inner.propose(slot, parents)


async def _first_new(
    slot: Slot, parent: str, cases: Iterable[tuple[Record, StoredCase]]
) -> Draft | None:
    form = form_of(slot.problem.contract.suffix)
    for record, case in list(cases)[:_TRIED]:
        children = case.children(slot.source(parent), form, slot.rng(f"{NAME}/{record.id}"))
        while source := await asyncio.to_thread(next, children, None):
            checked = await slot.validate(source)
            if not checked.rejection and not slot.twin(checked.source):
                return Draft(
                    source=checked.source,
                    parents=(parent,),
                    generator=NAME,
                    intent=record.description,
                    notes={"cases": [record.id], "recalled_operators": case.operators},
                )
    return None
