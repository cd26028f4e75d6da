"""The contract stage for protocols: is there a class that the runtime can build and call?"""

import ast
import difflib
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import protocols
from loaders.chain.security import imported_names
from loaders.contract import Rejection
from protocols.base import Seed

_HELPERS = {
    name: inspect.signature(getattr(Seed(), name))
    for name in (
        "_call_llm",
        "_call_many",
        "_call_tool",
        "_examples",
        "_extract_code",
        "_prepare_prompt_text",
    )
}
_RESERVED = frozenset({"run", "_worker_link", "_call_llm"})
_Fault = tuple[int, str]


@dataclass(frozen=True)
class Method:
    """A method that the runtime calls, with every argument by position."""

    name: str
    parameters: tuple[str, ...]  # as an author writes them, such as `messages_raw=None`
    returns: str
    calls_model: bool = False  # whether the contract requires it to

    def __str__(self) -> str:
        return f"{self.name}({', '.join(('self', *self.parameters))}) -> {self.returns}"


@dataclass(frozen=True)
class SeedClass:
    lineage: tuple[ast.ClassDef, ...]  # the class, then its ancestors in the same file
    bases: frozenset[str]  # which of `protocols.__all__` it derives from

    @property
    def node(self) -> ast.ClassDef:
        return self.lineage[0]

    def members(self) -> dict[str, ast.stmt]:
        """The statement that defines each method and class attribute."""
        return {
            name: statement
            for ancestor in reversed(self.lineage)
            for statement in ancestor.body
            for name in _names_defined_by(statement)
        }


def find_seed_class(tree: ast.Module) -> SeedClass | None:
    """The last top-level class that derives from a base class."""
    imported = imported_names(tree)
    known: dict[str, SeedClass] = {}
    seed = None
    for node in tree.body:
        if not isinstance(node, ast.ClassDef):
            continue
        ancestors: list[ast.ClassDef] = []
        bases: set[str] = set()
        for written in map(ast.unparse, node.bases):
            if parent := known.get(written):
                ancestors += parent.lineage
                bases |= parent.bases
            else:
                bases.add(imported.get(written, written).rpartition(".")[2])
        # An ancestor that two parents share comes after both, as in Python's own order.
        lineage = (node, *reversed(dict.fromkeys(reversed(ancestors))))
        known[node.name] = SeedClass(lineage, frozenset(bases).intersection(protocols.__all__))
        if known[node.name].bases:
            seed = known[node.name]
    return seed


def check_seed_class(tree: ast.Module, base: str, methods: Sequence[Method]) -> Rejection | None:
    seed = find_seed_class(tree)
    if seed is None:
        wanted = "; ".join(map(str, methods))
        message = f"define a top-level class that derives from {base}, with: {wanted}"
        return Rejection("contract", None, message)
    if seed.bases != {base}:
        others = " and ".join(sorted(seed.bases - {base}))
        message = f"`{seed.node.name}` derives from {others}; in this mode derive from {base} only"
        return Rejection("contract", seed.node.lineno, message)
    faults = [
        *_overrides(seed),
        *_method_faults(seed, methods),
        *_constructor_faults(seed),
        *_helper_faults(seed, tree),
    ]
    return Rejection("contract", *faults[0]) if faults else None


def _overrides(seed: SeedClass) -> Iterator[_Fault]:
    defined = [(statement.lineno, name) for name, statement in seed.members().items()]
    assigned = [
        (node.lineno, node.attr)
        for node in _uses_of_self(seed)
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
    ]
    if found := sorted(place for place in defined + assigned if place[1] in _RESERVED):
        names = " and ".join(dict.fromkeys(f"`{name}`" for _, name in found))
        yield found[0][0], f"the runtime supplies {names}; delete your own definition"


def _method_faults(seed: SeedClass, methods: Sequence[Method]) -> Iterator[_Fault]:
    members = seed.members()
    if missing := [f"`def {method}`" for method in methods if method.name not in members]:
        yield seed.node.lineno, f"`{seed.node.name}` is incomplete; add {' and '.join(missing)}"
    for method in methods:
        found = members.get(method.name)
        if isinstance(found, ast.FunctionDef) and not _accepts(found, len(method.parameters)):
            yield found.lineno, f"`{method.name}` has the wrong parameters; write `def {method}`"


def _constructor_faults(seed: SeedClass) -> Iterator[_Fault]:
    members = seed.members()
    cause = "the class is built with no arguments"
    if isinstance(init := members.get("__init__"), ast.FunctionDef):
        if not _accepts(init, 0):
            yield init.lineno, f"{cause}; write `def __init__(self)`, and use self._call_llm"
    elif any("dataclass" in ast.unparse(decorator) for decorator in seed.node.decorator_list):
        for name, field in members.items():
            bare = isinstance(field, ast.AnnAssign) and field.value is None
            if bare and field in seed.node.body and "ClassVar" not in ast.unparse(field):
                yield field.lineno, f"{cause}; give the field `{name}` a default"


def _helper_faults(seed: SeedClass, tree: ast.Module) -> Iterator[_Fault]:
    offered = {name for name in (*dir(Seed), *seed.members()) if not name.startswith("__")}
    defined = {*dir(Seed), *seed.members()}
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name, ctx=ast.Store()):
                defined.add(name)
            case ast.Call(ast.Name("hasattr" | "setattr"), [_, ast.Constant(str(name)), *_]):
                defined.add(name)
            case ast.Call(ast.Name("setattr")):
                offered.clear()  # any name may exist
    stored = (n for n in _uses_of_self(seed) if isinstance(getattr(n, "ctx", None), ast.Store))
    inherited = _HELPERS.keys() - seed.members() - {getattr(node, "attr", "") for node in stored}
    for use in _uses_of_self(seed):
        match use:
            case ast.Attribute(attr=name) if offered and name not in defined:
                close = difflib.get_close_matches(name, sorted(offered - {"_worker_link"}), n=1)
                advice = f"define it, or use `self.{close[0] if close else '_call_llm'}`"
                yield use.lineno, f"`self.{name}` does not exist; {advice}"
                return
            case ast.Call(ast.Attribute(attr=name)) if name in inherited and not _fits(use, name):
                parameters = (
                    p.replace(annotation=p.empty) for p in _HELPERS[name].parameters.values()
                )
                call = f"self.{name}({', '.join(map(str, parameters))})"
                yield use.lineno, f"these arguments do not fit; call `{call}`"


def _uses_of_self(seed: SeedClass) -> Iterator[ast.Attribute | ast.Call]:
    """Each `self.name` and `self.name(...)` in the seed's methods, but not in inner classes."""
    pending: list[ast.AST] = [statement for owner in seed.lineage for statement in owner.body]
    pending.reverse()
    while pending:
        match node := pending.pop():
            case ast.ClassDef():
                continue
            case ast.Attribute(ast.Name("self")) | ast.Call(ast.Attribute(ast.Name("self"))):
                yield node
        pending.extend(reversed(list(ast.iter_child_nodes(node))))


def _names_defined_by(statement: ast.stmt) -> Iterator[str]:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            yield name
        case _:
            for node in ast.walk(statement):
                match node:
                    case ast.Name(name, ast.Store()) | ast.FunctionDef(name):
                        yield name


def _accepts(function: ast.FunctionDef, count: int) -> bool:
    """Whether the method can be called with `count` arguments by position."""
    if "staticmethod" not in map(ast.unparse, function.decorator_list):
        count += 1
    arguments = function.args
    slots = len(arguments.posonlyargs) + len(arguments.args)
    enough = count >= slots - len(arguments.defaults) and None not in arguments.kw_defaults
    return enough and (count <= slots or arguments.vararg is not None)


def _fits(call: ast.Call, helper: str) -> bool:
    names = [keyword.arg for keyword in call.keywords if keyword.arg]
    if len(names) < len(call.keywords) or any(isinstance(a, ast.Starred) for a in call.args):
        return True  # what is unpacked cannot be counted here
    try:
        _HELPERS[helper].bind(*call.args, **dict.fromkeys(names))
    except TypeError:
        return False
    return True
