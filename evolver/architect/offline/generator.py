"""The generator behind `--architect-model offline`."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import libcst as cst

from archive.events import Fault
from evolver.architect.offline.edit import Edit, Material, Operator
from evolver.architect.offline.operators import OPERATORS, favour
from evolver.engine.interfaces import Draft, Parents
from evolver.engine.view import RunView
from evolver.settings.groups import Settings

if TYPE_CHECKING:
    from evolver.engine.slot import Slot

NAME = "offline"
DRAWS = 12  # edits tried before a duplicate or an invalid child is let through
_MERGE = "swap_method"
_KIN = 6  # the nearest ancestors, and the best other candidates, that methods are taken from


class OfflineArchitect:
    def __init__(self, settings: Settings, operators: Sequence[Operator] = OPERATORS) -> None:
        self._operators = operators

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        rng, parent = slot.rng(NAME), parents.shas[0]
        mate = _mate(slot.view, parents, rng)
        material = Material(
            await asyncio.to_thread(cst.parse_module, slot.source(parent)),
            rng,
            mate=slot.source(mate) if mate else None,
            ancestors=[slot.source(sha) for sha in _ancestors(slot.view, parent)],
        )
        edits = self._edits(material, slot.view, merge=len(parents.shas) > 1)
        fault = Fault("edit", None, "no offline operator applies to this source")
        draft = Draft(source=None, parents=(parent,), generator=NAME, fault=fault)
        for _ in range(DRAWS):
            if not (drawn := await asyncio.to_thread(next, edits, None)):
                break
            operator, edit = drawn
            checked = await slot.validate(edit.module.code)
            draft = Draft(
                source=checked.source,
                parents=(parent, mate) if mate and operator.name == _MERGE else (parent,),
                generator=NAME,
                intent=edit.intent,
                notes={"operator": operator.name},
            )
            if not checked.rejection and not slot.twin(checked.source):
                break
        return draft

    def _edits(
        self, material: Material, view: RunView, *, merge: bool
    ) -> Iterator[tuple[Operator, Edit]]:
        """Draw edits for as long as any operator has one to offer."""
        weights = dict(zip(self._operators, favour(self._operators, view), strict=True))
        first = [operator for operator in weights if merge and operator.name == _MERGE]
        while weights:
            operator = first.pop() if first else _draw(weights, material.rng)
            if edit := operator.apply(material):
                yield operator, edit
                weights[operator] /= 2  # we are asked for more, so that edit was of no use
            else:
                del weights[operator]


def _draw(weights: dict[Operator, float], rng: random.Random) -> Operator:
    return rng.choices(list(weights), list(weights.values()))[0]


def _mate(view: RunView, parents: Parents, rng: random.Random) -> str | None:
    if len(parents.shas) > 1:
        return parents.shas[1]
    others = [standing.sha for standing in view.ranked() if standing.sha != parents.shas[0]]
    return rng.choice(others[:_KIN]) if others else None


def _ancestors(view: RunView, sha: str) -> list[str]:
    line: list[str] = []
    while len(line) < _KIN and (made := view.candidates.get(sha)) and made.parents:
        sha = made.parents[0]
        line.append(sha)
    return line
