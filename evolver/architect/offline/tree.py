"""Finding and changing the parts of a seed, whatever its author named them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import libcst as cst

import protocols

Node = TypeVar("Node", bound=cst.CSTNode)
Block = TypeVar("Block", cst.FunctionDef, cst.ClassDef)

ANSWERING = ("cognition", "generate_answer")  # these return the answer itself
ASKING = (*ANSWERING, "generate_solver")  # and these are the last to see the query


def walk(node: cst.CSTNode, *, skip: tuple[type, ...] = ()) -> Iterator[cst.CSTNode]:
    """Everything below `node` in source order, without entering the types in `skip`."""
    for child in node.children:
        yield child
        if not isinstance(child, skip):
            yield from walk(child, skip=skip)


def find(node: cst.CSTNode, kind: type[Node]) -> list[Node]:
    return [found for found in walk(node) if isinstance(found, kind)]


def code(node: cst.CSTNode) -> str:
    return cst.Module([]).code_for_node(node)


def replace(root: Node, old: cst.CSTNode, new: cst.CSTNode) -> Node:
    return cst.ensure_type(root.deep_replace(old, new), type(root))


def own_member(node: cst.CSTNode) -> str | None:
    """`x`, where `node` is `self.x` or a call of it."""
    match node.func if isinstance(node, cst.Call) else node:
        case cst.Attribute(value=cst.Name(value="self"), attr=name):
            return name.value
    return None


def calls(node: cst.CSTNode, *methods: str) -> list[cst.Call]:
    return [call for call in find(node, cst.Call) if own_member(call) in methods]


def parameters(method: cst.FunctionDef) -> list[str]:
    """The positional ones, `self` included."""
    return [p.name.value for p in (*method.params.posonly_params, *method.params.params)]


def returned(method: cst.FunctionDef) -> list[cst.BaseExpression]:
    nodes = walk(method, skip=(cst.FunctionDef, cst.ClassDef))
    return [node.value for node in nodes if isinstance(node, cst.Return) and node.value]


def wrap_returns(method: cst.FunctionDef, wrap: Callable[[str], str]) -> cst.FunctionDef:
    """Rewrite the source of each value that the method returns."""
    for position in range(len(returned(method))):
        value = returned(method)[position]
        bare = isinstance(value, cst.IfExp | cst.BooleanOperation) and not value.lpar
        source = f"({code(value)})" if bare else code(value)
        method = replace(method, value, cst.parse_expression(wrap(source)))
    return method


def statements(owner: cst.FunctionDef | cst.ClassDef) -> list[cst.BaseStatement]:
    if isinstance(owner.body, cst.IndentedBlock):
        return list(owner.body.body)
    return [cst.SimpleStatementLine(cst.ensure_type(owner.body, cst.SimpleStatementSuite).body)]


def with_statements(owner: Block, body: Sequence[cst.BaseStatement]) -> Block:
    block = owner.body if isinstance(owner.body, cst.IndentedBlock) else cst.IndentedBlock([])
    return owner.with_changes(body=block.with_changes(body=body))


def after_docstring(body: Sequence[cst.BaseStatement]) -> int:
    """The first position at which a statement may go."""
    match body:
        case [cst.SimpleStatementLine(body=[cst.Expr(value=cst.SimpleString()), *_]), *_]:
            return 1
    return 0


def prepend(method: cst.FunctionDef, *lines: str) -> cst.FunctionDef:
    """Put `lines` first in the method, after its docstring."""
    body = statements(method)
    start = after_docstring(body)
    body[start:start] = map(cst.parse_statement, lines)
    return with_statements(method, body)


@dataclass(frozen=True)
class SeedTree:
    """A module, and the methods of its protocol class and of that class's bases in the file."""

    module: cst.Module
    owner: cst.ClassDef
    methods: dict[str, cst.FunctionDef]

    @staticmethod
    def of(module: cst.Module) -> SeedTree | None:
        """None for a source that is no protocol."""
        family: dict[str, cst.ClassDef] = {}
        classes = [node for node in module.body if isinstance(node, cst.ClassDef)]
        for node in classes:
            if _methods(node).keys() & ASKING or _bases(node) & {*family, *protocols.__all__}:
                family[node.name.value] = node
        if not family:
            return None
        owner = [*family.values()][-1]
        inherited = _bases(owner)
        methods = _methods(owner)
        for node in reversed(classes):
            if node.name.value in inherited:
                inherited |= _bases(node)
                methods = _methods(node) | methods
        return SeedTree(module, owner, methods)

    def method(self, *names: str) -> cst.FunctionDef | None:
        """The first of `names` that it has, and that we can add calls on `self` to."""
        found = (self.methods[name] for name in names if name in self.methods)
        return next((method for method in found if parameters(method)[:1] == ["self"]), None)

    def replacing(self, old: cst.CSTNode, new: cst.CSTNode) -> SeedTree:
        return self.within(replace(self.module, old, new))

    def adding(self, *members: cst.BaseStatement) -> SeedTree:
        body = [*statements(self.owner), *map(_spaced, members)]
        return self.replacing(self.owner, with_statements(self.owner, body))

    @staticmethod
    def within(module: cst.Module) -> SeedTree:
        seed = SeedTree.of(module)
        assert seed, "an edit keeps the protocol class"
        return seed


def _methods(owner: cst.ClassDef) -> dict[str, cst.FunctionDef]:
    return {f.name.value: f for f in statements(owner) if isinstance(f, cst.FunctionDef)}


def _bases(owner: cst.ClassDef) -> set[str]:
    return {code(base.value) for base in owner.bases}


def _spaced(member: cst.BaseStatement) -> cst.BaseStatement:
    return member.with_changes(leading_lines=[cst.EmptyLine(indent=False)])
