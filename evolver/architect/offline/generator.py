"""The generator behind `--architect-model offline`."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from archive.events import Fault
from evolver.architect.offline.edit import Edit, Material, Operator
from evolver.architect.offline.operators import OPERATORS, favour
from evolver.architect.offline.programs.generator import mutate
from evolver.engine.interfaces import Draft, Parents
from evolver.engine.view import RunView
from evolver.settings.groups import Settings

if TYPE_CHECKING:
    from evolver.engine.slot import Slot

NAME = "offline"
DRAWS = 12  # edits tried before a duplicate or an invalid child is let through
PAIRED = 0.5  # of edits get a second of another family, since two may pay only together
_MERGE = "swap_method"
_KIN = 6  # the nearest ancestors, and the best other candidates, that methods are taken from


class OfflineArchitect:
    def __init__(self, settings: Settings, operators: Sequence[Operator] = OPERATORS) -> None:
        self._operators = operators

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        rng, parent = slot.rng(NAME), parents.shas[0]
        mate = _mate(slot.view, parents, rng)
        ancestors = slot.view.line(parent)[1 : 1 + _KIN]
        if slot.problem.contract.name in ("program", "application"):
            return await mutate(slot, parent, mate, ancestors, NAME)
        material = Material(
            slot.source(parent),
            rng,
            mate=slot.source(mate) if mate else None,
            ancestors=[slot.source(sha) for sha in ancestors],
            python=slot.problem.contract.suffix == ".py",
        )
        weights = dict(zip(self._operators, favour(self._operators, slot.view), strict=True))
        children = _children(material, weights, merge=len(parents.shas) > 1)
        fault = Fault("edit", None, "no offline operator applies to this source")
        draft = Draft(source=None, parents=(parent,), generator=NAME, fault=fault)
        for _ in range(DRAWS):
            if not (drawn := await asyncio.to_thread(next, children, None)):
                break
            names, edit = drawn
            checked = await slot.validate(edit.source)
            draft = Draft(
                source=checked.source,
                parents=(parent, mate) if mate and _MERGE in names else (parent,),
                generator=NAME,
                intent=edit.intent,
                notes={"operators": names},
            )
            if not checked.rejection and not slot.twin(checked.source):
                break
        return draft


def _children(
    material: Material, weights: dict[Operator, float], *, merge: bool
) -> Iterator[tuple[list[str], Edit]]:
    """Edits of one or two operators, with their names."""
    first = [operator for operator in weights if merge and operator.name == _MERGE]
    for operator, edit in _edits(material, dict(weights), first):
        partners = {op: w for op, w in weights.items() if op.family != operator.family}
        edited = replace(material, source=edit.source)
        if material.rng.random() < PAIRED and (second := next(_edits(edited, partners, []), None)):
            partner, further = second
            intent = f"{edit.intent}; {further.intent[0].lower()}{further.intent[1:]}"
            yield [operator.name, partner.name], Edit(further.source, intent)
        else:
            yield [operator.name], edit


def _edits(
    material: Material, weights: dict[Operator, float], first: list[Operator]
) -> Iterator[tuple[Operator, Edit]]:
    """Draw for as long as any operator has an edit to offer. Uses up `weights` and `first`."""
    while weights:
        [operator] = (
            [first.pop()] if first else material.rng.choices([*weights], [*weights.values()])
        )
        if edit := operator.apply(material):
            yield operator, edit
            weights[operator] /= 2  # we are asked for more, so that edit was of no use
        else:
            del weights[operator]


def _mate(view: RunView, parents: Parents, rng: random.Random) -> str | None:
    if len(parents.shas) > 1:
        return parents.shas[1]
    others = [standing.sha for standing in view.ranked() if standing.sha != parents.shas[0]]
    return rng.choice(others[:_KIN]) if others else None
