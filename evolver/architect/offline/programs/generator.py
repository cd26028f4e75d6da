"""The offline architect, where the candidate is a plain program."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from archive.events import Fault
from evolver.architect.offline.edit import Material, Operator
from evolver.architect.offline.operators import favour
from evolver.architect.offline.programs import formulas, numbers
from evolver.engine.interfaces import Draft
from evolver.text.forms import form_of

if TYPE_CHECKING:
    from evolver.engine.slot import Slot

OPERATORS = (
    Operator("nudge_number", "constant", numbers.nudge_number),
    Operator("jump_number", "constant", numbers.jump_number),
    Operator("nudge_several", "constant", numbers.nudge_several),
    Operator("jump_several", "constant", numbers.jump_several),
    Operator("repeat_step", "constant", numbers.repeat_step),
    Operator("blend_numbers", "constant", numbers.blend_numbers),
    Operator("add_term", "formula", formulas.add_term),
    Operator("modulate", "formula", formulas.modulate),
    Operator("scale_part", "formula", formulas.scale_part),
    Operator("reshape_part", "formula", formulas.reshape_part),
    Operator("replace_part", "formula", formulas.replace_part),
    Operator("swap_operator", "formula", formulas.swap_operator),
    Operator("prune", "formula", formulas.prune),
)

_DRAWS = 40  # before a duplicate or an invalid child is let through


async def mutate(
    slot: Slot, parent: str, mate: str | None, ancestors: Sequence[str], name: str
) -> Draft:
    """An edit of one of the parent's files."""
    form, rng = form_of(slot.problem.contract.suffix), slot.rng(f"{name}/program")
    files = form.files(slot.source(parent))
    of_mate = form.files(slot.source(mate)) if mate else {}
    earlier = [form.files(slot.source(sha)) for sha in ancestors]

    @cache
    def material(path: str) -> Material:
        return Material(
            files[path],
            rng,
            mate=of_mate.get(path),
            ancestors=[held[path] for held in earlier if path in held],
            python=path.endswith(".py"),
        )

    paths = slot.rng(f"{name}/files").choices(list(files), k=_DRAWS)
    weights = favour(OPERATORS, slot.view)
    fault = Fault("edit", None, "the blocks hold no number or formula for the offline architect")
    draft = Draft(source=None, parents=(parent,), generator=name, fault=fault)
    for operator, path in zip(rng.choices(OPERATORS, weights, k=_DRAWS), paths, strict=True):
        if edit := operator.apply(material(path)):
            source = form.source(files | {path: edit.source})
            blended = mate and operator.apply is numbers.blend_numbers
            draft = Draft(
                source=source,
                parents=(parent, mate) if mate and blended else (parent,),
                generator=name,
                intent=f"{path}: {edit.intent}" if len(files) > 1 else edit.intent,
                notes={"operators": [operator.name]},
            )
            if not slot.twin(source) and not (await slot.validate(source)).rejection:
                break
    return draft
