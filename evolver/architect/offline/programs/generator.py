"""The offline architect, where the candidate is a plain program."""

from __future__ import annotations

from typing import TYPE_CHECKING

from archive.events import Fault
from evolver.architect.offline.edit import Material, Operator
from evolver.architect.offline.operators import favour
from evolver.architect.offline.programs import formulas, numbers
from evolver.engine.interfaces import Draft

if TYPE_CHECKING:
    from evolver.engine.slot import Slot

OPERATORS = (
    Operator("nudge_number", "constant", numbers.nudge_number, 2),
    Operator("jump_number", "constant", numbers.jump_number, 2),
    Operator("nudge_several", "constant", numbers.nudge_several, 1.5),
    Operator("jump_several", "constant", numbers.jump_several, 2),
    Operator("repeat_step", "constant", numbers.repeat_step),
    Operator("blend_numbers", "constant", numbers.blend_numbers),
    Operator("add_term", "formula", formulas.add_term, 3),
    Operator("bend", "formula", formulas.bend, 4),
    Operator("modulate", "formula", formulas.modulate, 1.5),
    Operator("scale_part", "formula", formulas.scale_part, 0.5),
    Operator("reshape_part", "formula", formulas.reshape_part, 0.5),
    Operator("replace_part", "formula", formulas.replace_part, 0.5),
    Operator("swap_operator", "formula", formulas.swap_operator, 0.5),
    Operator("prune", "formula", formulas.prune, 0.5),
)

_DRAWS = 40  # before a duplicate or an invalid child is let through


async def mutate(slot: Slot, material: Material, parent: str, mate: str | None, name: str) -> Draft:
    weights = favour(OPERATORS, slot.view)
    fault = Fault("edit", None, "the blocks hold no number or formula for the offline architect")
    draft = Draft(source=None, parents=(parent,), generator=name, fault=fault)
    for operator in material.rng.choices(OPERATORS, weights, k=_DRAWS):
        if edit := operator.apply(material):
            blended = mate and operator.apply is numbers.blend_numbers
            draft = Draft(
                source=edit.source,
                parents=(parent, mate) if mate and blended else (parent,),
                generator=name,
                intent=edit.intent,
                notes={"operators": [operator.name]},
            )
            if not slot.twin(edit.source) and not (await slot.validate(edit.source)).rejection:
                break
    return draft
