"""A three-way merge of Python sources by their trees.

Statements are matched by what they define and not by where they stand. So two sides may each add
an import, a method or a step at the same place, which a merge by lines takes for a conflict.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import libcst as cst

from evolver.text.merge import merge

Node = TypeVar("Node", bound=cst.CSTNode)
Block = Sequence[cst.BaseStatement]

_code = cst.Module([]).code_for_node


class _Clash(Exception):
    """Both sides changed one thing, each in its own way."""


class _Key(NamedTuple):
    kind: str  # empty for a statement that is known only by its text
    name: str
    occurrence: int = 0


def merge_trees(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' changes to `base`, or None where they conflict. The result may be invalid."""
    try:
        old, one, other = map(cst.parse_module, (base, ours, theirs))
        return one.with_changes(body=_merge_blocks(old.body, one.body, other.body)).code
    except (_Clash, cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return None


def _merge_blocks(base: Block, ours: Block, theirs: Block) -> list[cst.BaseStatement]:
    old, one, other = map(_by_key, (base, ours, theirs))
    if any(not key.kind for key in old.keys() - one.keys() - other.keys()):
        raise _Clash  # both rewrote it, and keeping both versions would do its work twice
    order = list(one)
    place = len(order)
    for key in reversed(other):  # what only they have goes before what follows it there
        if key in one:
            place = order.index(key)
        else:
            order.insert(place, key)
    merged = (_merge_statement(key, old.get(key), one.get(key), other.get(key)) for key in order)
    return [statement for statement in merged if statement]


def _merge_statement(
    key: _Key,
    base: cst.BaseStatement | None,
    ours: cst.BaseStatement | None,
    theirs: cst.BaseStatement | None,
) -> cst.BaseStatement | None:
    with suppress(_Clash):
        return _changed(base, ours, theirs)
    if ours is None or theirs is None:
        raise _Clash  # one removed what the other changed
    if key.kind in ("", "docstring"):  # only comments, or words, differ
        return ours
    with suppress(_Clash):
        if key.kind == "from":
            return _merge_imports(ours, theirs)
        if key.kind in ("def", "class"):
            return _merge_definitions(base, ours, theirs)
    if base is None or (text := merge(_code(base), _code(ours), _code(theirs))) is None:
        raise _Clash
    return cst.parse_statement(text)


def _changed(base: Node | None, ours: Node | None, theirs: Node | None) -> Node | None:
    """The version of whichever side changed it."""
    old, one, other = (node and _code(node).strip() for node in (base, ours, theirs))
    if len({old, one, other}) == 3:
        raise _Clash
    return theirs if one == old != other else ours


def _merge_definitions(
    base: cst.BaseStatement | None, ours: cst.BaseStatement, theirs: cst.BaseStatement
) -> cst.BaseStatement:
    sides = (base, ours, theirs)
    heads = (side and side.with_changes(body=cst.IndentedBlock([])) for side in sides)
    head = _changed(*heads) or ours
    old, one, other = (_suite(side) if side else cst.IndentedBlock([]) for side in sides)
    body = _merge_blocks(old.body, one.body, other.body)
    return head.with_changes(body=one.with_changes(body=body))


def _suite(definition: cst.BaseStatement) -> cst.IndentedBlock:
    match definition:
        case cst.BaseCompoundStatement(body=cst.IndentedBlock() as suite):
            return suite
    raise _Clash  # all on one line


def _merge_imports(ours: cst.BaseStatement, theirs: cst.BaseStatement) -> cst.BaseStatement:
    match ours, theirs:
        case (
            cst.SimpleStatementLine(body=[cst.ImportFrom(names=[*one]) as line]),
            cst.SimpleStatementLine(body=[cst.ImportFrom(names=[*other])]),
        ):
            aliases = (cst.ImportAlias(alias.name, alias.asname) for alias in (*one, *other))
            names = list({_code(alias): alias for alias in aliases}.values())
            return ours.with_changes(body=[line.with_changes(names=names)])
    raise _Clash


def _by_key(block: Block) -> dict[_Key, cst.BaseStatement]:
    seen: Counter[_Key] = Counter()
    keyed = {}
    for statement in block:
        key = _key(statement)
        keyed[key._replace(occurrence=seen[key])] = statement
        seen[key] += 1
    return keyed


def _key(statement: cst.BaseStatement) -> _Key:
    match statement:
        case cst.FunctionDef(name=name):
            return _Key("def", name.value)
        case cst.ClassDef(name=name):
            return _Key("class", name.value)
        case cst.SimpleStatementLine(body=[cst.Expr(value=cst.SimpleString())]):
            return _Key("docstring", "")
        case cst.SimpleStatementLine(body=[cst.ImportFrom(module=cst.CSTNode() as module)]):
            return _Key("from", _code(module))
        case cst.SimpleStatementLine(body=[cst.Return()]):
            return _Key("return", "")
        case cst.SimpleStatementLine(
            body=[
                cst.Assign(targets=[cst.AssignTarget(target=target)], value=value)
                | cst.AnnAssign(target=target, value=cst.BaseExpression() as value)
            ]
        ) if not _reads(value, target):  # `x = step(x)` defines nothing: there may be many
            return _Key("assign", _code(target))
    return _Key("", _code(statement.with_changes(leading_lines=[])))


def _reads(node: cst.CSTNode, target: cst.CSTNode) -> bool:
    return node.deep_equals(target) or any(_reads(child, target) for child in node.children)
