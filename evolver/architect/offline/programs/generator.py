"""The offline architect, where the candidate is a plain program."""

from __future__ import annotations

from typing import TYPE_CHECKING

from archive.events import Fault
from evolver.architect.offline.operators import favour
from evolver.architect.offline.programs import formulas, numbers
from evolver.architect.offline.programs.material import Material, Operator
from evolver.engine.interfaces import Draft

if TYPE_CHECKING:
    from evolver.engine.slot import Slot

OPERATORS = (
    Operator("nudge_number", numbers.nudge_number, 2),
    Operator("jump_number", numbers.jump_number, 2),
    Operator("nudge_several", numbers.nudge_several, 1.5),
    Operator("jump_several", numbers.jump_several, 2),
    Operator("repeat_step", numbers.repeat_step),
    Operator("blend_numbers", numbers.blend_numbers),
    Operator("add_term", formulas.add_term, 3),
    Operator("bend", formulas.bend, 4),
    Operator("modulate", formulas.modulate, 1.5),
    Operator("scale_part", formulas.scale_part, 0.5),
    Operator("reshape_part", formulas.reshape_part, 0.5),
    Operator("replace_part", formulas.replace_part, 0.5),
    Operator("swap_operator", formulas.swap_operator, 0.5),
    Operator("prune", formulas.prune, 0.5),
)

_DRAWS = 40  # before a duplicate or an invalid child is let through


async def mutate(slot: Slot, parent: str, mate: str | None, name: str) -> Draft:
    made = slot.view.candidates.get(parent)
    material = Material(
        slot.source(parent),
        slot.problem.contract.suffix == ".py",
        slot.rng(f"{name}/program"),
        mate=slot.source(mate) if mate else None,
        previous=slot.source(made.parents[0]) if made and made.parents else None,
    )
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
