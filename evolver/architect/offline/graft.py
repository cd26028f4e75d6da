"""Move methods between sources, with all that they need, and clear away what is left unused."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from importlib.resources import files

import libcst as cst

from evolver.architect.offline import tree
from evolver.architect.offline.edit import Edit, Material
from evolver.architect.offline.tree import SeedTree

FOCUS = "_focus"  # the method that holds a candidate's chain of context steps


@functools.cache
def library() -> SeedTree:
    source = files(__package__).joinpath("steps.py").read_text(encoding="utf-8")
    return SeedTree.within(cst.parse_module(source))


def on_seed(edit: Callable[[SeedTree, Material], Edit | None]) -> Callable[[Material], Edit | None]:
    """Make an operator of an edit that needs a protocol class."""

    def apply(material: Material) -> Edit | None:
        seed = SeedTree.of(material.module)
        return edit(seed, material) if seed else None

    return apply


def with_steps(seed: SeedTree, intent: str, *steps: str) -> Edit | None:
    """Finish an edit that calls `steps`. None where the author gave such a name another use."""
    ours = library()
    needed = _needs(ours, *steps)
    for name in needed.keys() & seed.methods.keys():
        if tree.parameters(seed.methods[name]) != tree.parameters(ours.methods[name]):
            return None
    return Edit(_supply(seed, ours, needed).module.code, intent)


def transplant(seed: SeedTree, donor: SeedTree, name: str) -> cst.Module:
    """`seed` with the donor's version of the method `name`."""
    old, new = seed.methods[name], donor.methods[name].deep_clone()
    seed = seed.replacing(old, new.with_changes(leading_lines=old.leading_lines))
    return prune(_supply(seed, donor, _needs(donor, name)))


def prune(seed: SeedTree) -> cst.Module:
    """Without the methods of ours that nothing calls. The chain's lint drops their imports."""
    ours = {FOCUS, *library().methods}
    used = _needs(seed, *(name for name in seed.methods if name not in ours))
    body = [
        member
        for member in tree.statements(seed.owner)
        if not (isinstance(member, cst.FunctionDef) and member.name.value in ours - used.keys())
    ]
    return tree.replace(seed.module, seed.owner, tree.with_statements(seed.owner, body))


def _needs(seed: SeedTree, *names: str) -> dict[str, cst.BaseStatement]:
    """The named members of the class, and those that they use in turn."""
    members, queue = _members(seed), list(names)
    needed: dict[str, cst.BaseStatement] = {}
    for name in queue:
        if name in members and name not in needed:
            needed[name] = members[name]
            queue += re.findall(r"\bself\.(\w+)", tree.code(members[name]))
    return needed


def _members(seed: SeedTree) -> dict[str, cst.BaseStatement]:
    own = {name: member for member in tree.statements(seed.owner) for name in _binds(member)}
    return {**own, **seed.methods}


def _supply(seed: SeedTree, donor: SeedTree, needed: dict[str, cst.BaseStatement]) -> SeedTree:
    """Add the members that `seed` lacks, and the imports and globals behind all of `needed`."""
    present = _members(seed)
    module = seed.adding(*(m.deep_clone() for n, m in needed.items() if n not in present)).module
    wanted = {name.value for member in needed.values() for name in tree.find(member, cst.Name)}
    bound = {name for statement in module.body for name in _binds(statement)}
    missing: list[cst.BaseStatement] = []
    for statement in reversed(donor.module.body):
        if statement is not donor.owner and (_binds(statement) & wanted) - bound:
            missing.insert(0, statement)
            wanted |= {name.value for name in tree.find(statement, cst.Name)}
    for definition in missing:
        module = _with_global(module, definition.deep_clone())
    return SeedTree.within(module)


def _binds(statement: cst.BaseStatement) -> set[str]:
    match statement:
        case cst.FunctionDef(name=name) | cst.ClassDef(name=name):
            return {name.value}
        case cst.SimpleStatementLine(body=[cst.Import() | cst.ImportFrom()]):
            aliases = tree.find(statement, cst.ImportAlias)
            return {alias.evaluated_alias or alias.evaluated_name for alias in aliases}
        case cst.SimpleStatementLine(body=[cst.Assign(targets=targets)]):
            return {tree.code(target.target) for target in targets}
        case cst.SimpleStatementLine(body=[cst.AnnAssign(target=target)]):
            return {tree.code(target)}
    return set()


def _with_global(module: cst.Module, statement: cst.BaseStatement) -> cst.Module:
    """An import goes among the first imports, in order. Anything else goes before the class."""
    body: list[cst.BaseStatement] = list(module.body)
    if not (key := _import_order(statement)):
        body.insert(body.index(SeedTree.within(module).owner), statement)
        return module.with_changes(body=body)
    top = at = tree.after_docstring(body)
    while (other := _import_order(body[at])) and other < key:
        at += 1
    gap: list[cst.EmptyLine] = []
    if at == top and _import_order(body[at]):  # it takes over the blank line under the docstring
        first = cst.ensure_type(body[at], cst.SimpleStatementLine)
        gap, body[at] = list(first.leading_lines), first.with_changes(leading_lines=[])
    body.insert(at, statement.with_changes(leading_lines=gap))
    return module.with_changes(body=body)


def _import_order(statement: cst.BaseStatement) -> tuple[int, str] | None:
    text = tree.code(statement.with_changes(leading_lines=[]))
    for rank, opening in enumerate(("from __future__ ", "import ", "from ")):
        if text.startswith(opening):
            return rank, text
    return None
