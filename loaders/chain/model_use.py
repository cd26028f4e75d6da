"""The contract's rule that a method calls the model, itself or through helpers."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from loaders.chain.seed_class import Method, find_seed_class
from loaders.contract import Rejection


def check_model_use(tree: ast.Module, methods: Sequence[Method]) -> Rejection | None:
    seed = find_seed_class(tree)
    members = seed.members() if seed else {}
    definitions = _definitions(tree)
    for method in methods:
        found = members.get(method.name)
        if method.calls_model and found and not _reaches_model(found, definitions):
            message = (
                f"`{method.name}` never calls the model; have it, or a helper that it calls, "
                "get its result from `self._call_llm(messages)`"
            )
            return Rejection("contract", found.lineno, message)
    return None


def _definitions(tree: ast.Module) -> Mapping[str, list[ast.AST]]:
    """All that a name may stand for. Owners are ignored, so no way to the model is missed."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                found[name].append(node)
            case ast.Assign([ast.Attribute(attr=name)], value):
                found[name].append(value)
        for statement in node.body if isinstance(node, ast.Module | ast.ClassDef) else ():
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    found[name].append(value)
    return found


def _reaches_model(start: ast.AST, definitions: Mapping[str, list[ast.AST]]) -> bool:
    seen: set[str] = set()
    pending = [start]
    while pending:
        fresh = set(_mentions(pending.pop())) - seen
        seen |= fresh
        pending += [node for name in fresh for node in definitions.get(name, ())]
    return not seen.isdisjoint(("_call_llm", "_call_many"))


def _mentions(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Load()) | ast.Attribute(attr=name, ctx=ast.Load()):
                yield name
            case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(name)), *_]):
                yield name
