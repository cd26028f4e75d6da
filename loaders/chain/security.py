"""The security stage. The kernel is the boundary; this tells an author early what it would stop."""

import ast
import contextlib
import importlib
import re
import string
import sys
from collections.abc import Iterator
from types import ModuleType

import protocols
from loaders.chain import bans
from loaders.chain.rules import Rules
from loaders.chain.syntax import build_tree
from loaders.contract import Rejection
from loaders.imports import PROTOCOL_MODULES
from sandbox.restricted import Policy

_BY_NAME = ("getattr", "hasattr", "setattr", "delattr")
_FUNCTIONS = ast.FunctionDef | ast.Lambda


def check_security(tree: ast.AST, rules: Rules) -> Rejection | None:
    return next(iter(security_faults(tree, rules)), None)


def security_faults(tree: ast.AST, rules: Rules, within: ast.AST | None = None) -> list[Rejection]:
    """Every unsafe thing in a module, or in a part of the module `within`, in the text's order."""
    inspector = _Inspector(within or tree, rules)
    faults = (
        (getattr(node, "lineno", 1), getattr(node, "end_col_offset", 0), message)
        for node in ast.walk(tree)
        for message in inspector.faults(node)
    )
    ordered = sorted(faults, key=lambda fault: fault[:2])
    return [Rejection("security", line, message) for line, _, message in ordered]


def check_policy(source: str) -> Rejection | None:
    """The sandbox's own verdict on valid Python, so that what passes here also compiles there."""
    return next(iter(policy_faults(source)), None)


def policy_faults(source: str) -> list[Rejection]:
    policy = Policy()
    policy.visit(build_tree(source))
    return [Rejection("security", *fault) for fault in policy.faults]


def imported_names(tree: ast.AST) -> dict[str, str]:
    """For each name that an import binds, its dotted path."""
    paths = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                root = alias.name.partition(".")[0]
                paths[alias.asname or root] = alias.name if alias.asname else root
        elif isinstance(node, ast.ImportFrom):
            paths |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    return paths


class _Inspector:
    def __init__(self, module: ast.AST, rules: Rules) -> None:
        self.module = module
        self.rules = rules
        self.paths = imported_names(module)
        self.harmless: set[ast.AST] = set()
        self.shadowed: set[ast.Name] | None = None

    def faults(self, node: ast.AST) -> Iterator[str]:
        match node:
            case ast.Name(name) if name in bans.BUILTINS and not self._is_shadowed(node):
                yield f"`{name}` is not allowed; {bans.BUILTINS[name]}"
            case ast.ClassDef(name, keywords=keywords):
                yield from _name_faults(name)
                if any(keyword.arg in ("metaclass", None) for keyword in keywords):
                    yield "a metaclass is not allowed; derive from a class such as abc.ABC"
            case (
                ast.Name(name)
                | ast.FunctionDef(name)
                | ast.arg(name)
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(str(name))
                | ast.MatchMapping(rest=str(name))
                | ast.alias(asname=str(name))
            ):
                yield from _name_faults(name)
            case ast.Global(names) | ast.Nonlocal(names):
                for name in names:
                    yield from _name_faults(name)
            case ast.Attribute(ast.Attribute(attr="__class__") as kind, "__name__", ast.Load()):
                self.harmless.add(kind)  # the walk reaches it next
            case ast.Attribute(owner, name, context) if node not in self.harmless:
                yield from self._attribute_faults(owner, name, isinstance(context, ast.Load))
                if name in ("format", "format_map") and isinstance(owner, ast.Constant):
                    for field in _format_attributes(str(owner.value)):
                        yield from self._attribute_faults(None, field)
            case ast.Call(ast.Name(call), [owner, ast.Constant(str(name)), *_]) if call in _BY_NAME:
                yield from self._attribute_faults(owner, name, call in ("getattr", "hasattr"))
            case ast.MatchClass(kwd_attrs=names):
                for name in names:
                    yield from self._attribute_faults(None, name)
            case ast.Import(aliases):
                for alias in aliases:
                    yield from self._import_faults(alias.name)
            case ast.ImportFrom(module, aliases, level) if module != "__future__" or level:
                yield from self._from_import_faults("." * level + (module or ""), aliases)
            case ast.While() if not self.rules.allow_while:
                yield "`while` is not allowed; use `for _ in range(limit)` with `break`"
            case ast.AsyncFunctionDef() | ast.Await():
                yield "`async` is not allowed; use a plain `def`, and no `await`"

    def _import_faults(self, module: str) -> Iterator[str]:
        if not self.rules.allows_import(module):
            offered = ", ".join(name for name in self.rules.imports if not name.startswith("core."))
            yield f"importing `{module}` is not allowed; remove it, or use one of: {offered}"
        else:
            yield from self._path_faults(module)

    def _from_import_faults(self, module: str, aliases: list[ast.alias]) -> Iterator[str]:
        yield from self._import_faults(module)
        for alias in aliases if self.rules.allows_import(module) else ():
            path = f"{module}.{alias.name}"
            if alias.name == "*":
                yield f"`import *` is not allowed; name what you need from `{module}`"
            elif module in PROTOCOL_MODULES and alias.name not in protocols.__all__:
                if not self._is_mended_away(alias):
                    offered = ", ".join(protocols.__all__)
                    yield f"`{module}` offers only {offered}; do without `{alias.name}`"
            else:
                yield from self._path_faults(path)

    def _is_mended_away(self, alias: ast.alias) -> bool:
        """Whether the lint stage removes this import as unused."""
        used = {node.id for node in ast.walk(self.module) if isinstance(node, ast.Name)}
        return self.rules.fix and (alias.asname or alias.name) not in used

    def _attribute_faults(
        self, owner: ast.expr | None, name: str, reading: bool = True
    ) -> Iterator[str]:
        if name in bans.INTERNAL_ATTRIBUTES:
            yield f"the attribute `{name}` reaches into the interpreter; do without it"
        elif bans.is_dunder(name):
            if bans.is_reserved(name) or not reading:
                yield f"the attribute `{name}` is not allowed; use ordinary attributes and builtins"
        elif path := self._path_of(owner):
            yield from self._path_faults(f"{path}.{name}")

    def _path_of(self, node: ast.expr | None) -> str | None:
        match node:
            case ast.Name(name):
                path = self.paths.get(name)
            case ast.Attribute(owner, name) if parent := self._path_of(owner):
                path = f"{parent}.{name}"
            case _:
                path = None
        return path and (self._module_at(path) or path)

    def _path_faults(self, path: str) -> Iterator[str]:
        """Faults in a dotted path that starts at an imported module."""
        if advice := bans.member_advice(path):
            yield f"`{path}` is not allowed; {advice}"
        elif any(part.startswith("_") for part in path.split(".")[1:]):
            yield f"`{path}` is private to its module; use the module's public names"
        elif (module := self._module_at(path)) and not self.rules.allows_import(module):
            yield f"`{path}` leads to the module `{module}`, which is not allowed; do without it"

    def _module_at(self, path: str) -> str | None:
        """The module that a path such as `typing.sys` really names, in the standard library."""
        root, *names = path.split(".")
        if root not in sys.stdlib_module_names or root not in self.rules.imports:
            return None
        found: object = importlib.import_module(root)
        for name in names:
            found = vars(found).get(name) if isinstance(found, ModuleType) else None
        return found.__name__ if isinstance(found, ModuleType) else None

    def _is_shadowed(self, use: ast.Name) -> bool:
        """Whether a name such as `input` is the author's own variable, not the builtin."""
        if self.shadowed is None:
            self.shadowed = set(_own_variables(self.module, frozenset()))
        return use in self.shadowed


def _name_faults(name: str) -> Iterator[str]:
    if bans.is_reserved(name):
        yield f"the name `{name}` is reserved; use an ordinary name"


def _own_variables(scope: ast.AST, outer: frozenset[str]) -> Iterator[ast.Name]:
    nodes = list(_nodes_of_scope(scope))
    bound = outer | (bans.BUILTINS.keys() & {_name_bound_by(node) for node in nodes})
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in bound:
            yield node
        elif isinstance(node, _FUNCTIONS | ast.ClassDef):
            yield from _own_variables(node, outer if isinstance(scope, ast.ClassDef) else bound)


def _nodes_of_scope(scope: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, _FUNCTIONS | ast.ClassDef):
            yield from _nodes_of_scope(child)


def _name_bound_by(node: ast.AST) -> str:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name):
            return name
        case ast.alias(name, asname):
            return asname or name
    return ""


def _format_attributes(template: str) -> Iterator[str]:
    """The attributes that `template.format` would read."""
    with contextlib.suppress(ValueError):  # a malformed template is the lint stage's to report
        for _, field, spec, _ in string.Formatter().parse(template):
            yield from re.findall(r"\.(\w+)", f"{field} {spec}")
