"""Take a method from a second parent, or take back an earlier step."""

from __future__ import annotations

import libcst as cst

from evolver.architect.offline import tree
from evolver.architect.offline.edit import Edit, Material
from evolver.architect.offline.graft import FOCUS, library, on_seed, prune, transplant
from evolver.architect.offline.prompts import is_rewording
from evolver.architect.offline.tree import SeedTree


@on_seed
def swap_method(seed: SeedTree, material: Material) -> Edit | None:
    if material.mate is None:
        return None
    return _borrow(seed, material.mate, material, "Take {} from the second parent")


@on_seed
def restore_method(seed: SeedTree, material: Material) -> Edit | None:
    if not material.ancestors:
        return None
    ancestor = material.rng.choice(material.ancestors)
    return _borrow(seed, ancestor, material, "Restore {} from an ancestor")


@on_seed
def undo_step(seed: SeedTree, material: Material) -> Edit | None:
    """Remove one line that an operator added, and keep all that came after it."""
    steps = library().methods.keys() - {"_sentences"}
    options = [
        (method, line)
        for name, method in seed.methods.items()
        if name not in steps
        for line in tree.statements(method)
        if is_rewording(line) or _passes_through(line) in steps
    ]
    if not options:
        return None
    method, line = material.rng.choice(options)
    rest = [other for other in tree.statements(method) if other is not line]
    if method.name.value == FOCUS and not any(_passes_through(other) in steps for other in rest):
        return None  # an empty chain is clutter; `restore_method` takes it away whole
    changed = seed.replacing(method, tree.with_statements(method, rest))
    return Edit(
        prune(changed).code, f"Undo the step {_passes_through(line) or 'that words the query'}"
    )


def _passes_through(line: cst.BaseStatement) -> str | None:
    """`step`, where the line is `x = self.step(x, ...)`."""
    match line:
        case cst.SimpleStatementLine(
            body=[cst.Assign(targets=[target], value=cst.Call(args=[first, *_]) as call)]
        ) if target.target.deep_equals(first.value):
            return tree.own_member(call)
    return None


def _borrow(seed: SeedTree, source: str, material: Material, intent: str) -> Edit | None:
    donor = SeedTree.of(cst.parse_module(source))
    if not donor:
        return None
    differing = [
        name
        for name, method in seed.methods.items()
        if name in donor.methods and not method.body.deep_equals(donor.methods[name].body)
    ]
    if not differing:
        return None
    name = material.rng.choice(differing)
    return Edit(transplant(seed, donor, name).code, intent.format(name))
