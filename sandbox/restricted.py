"""Our RestrictedPython policy, and the guards that code compiled under it runs with.

This layer turns a wrong step into a clear error. It is not the boundary: the kernel is.
"""

import ast
import builtins
import sys
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from RestrictedPython.transformer import INSPECT_ATTRIBUTES, RestrictingNodeTransformer

FILENAME = "<candidate>"
_GUARD = "<guard>"  # no source can spell it, so none can rebind it

_OPERATORS = ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or")
OPEN_DUNDERS = frozenset(
    f"__{name}__"
    for name in (
        *("init", "post_init", "new", "init_subclass", "call", "enter", "exit", "setattr"),
        *("name", "qualname", "doc", "class", "module", "slots", "all", "version", "members"),
        *("annotations", "dataclass_fields", "match_args", "cause", "context", "wrapped"),
        *("repr", "str", "format", "hash", "bool", "int", "float", "index", "neg", "abs"),
        *("eq", "ne", "lt", "le", "gt", "ge", "copy", "deepcopy"),
        *("len", "iter", "next", "reversed", "contains", "missing"),
        *("getitem", "setitem", "delitem"),
        *(side + operator for side in ("", "r", "i") for operator in _OPERATORS),
    )
)
CLOSED_BUILTINS = frozenset(
    ("breakpoint", "compile", "eval", "exec", "globals", "input", "locals", "open", "vars")
)

# RestrictedPython refuses these, or rewrites them for guards that we have no use for.
_PLAIN_NODES = (
    *("AnnAssign", "Assign", "AugAssign", "Call", "For", "comprehension", "Subscript", "With"),
    *("Module", "ClassDef", "FunctionDef", "Lambda", "Nonlocal", "TryStar", "Constant"),
    *("Match", "match_case", "MatchAs", "MatchOr", "MatchStar", "MatchValue"),
    *("MatchMapping", "MatchSequence", "MatchSingleton", "Import", "ImportFrom"),
    *("TypeAlias", "TypeVar", "TypeVarTuple", "ParamSpec"),
)
# Python reads these fields by their form, so a guard's call may not be put in them.
_UNGUARDED_FIELDS = ("annotation", "returns", "pattern")


class Fault(NamedTuple):
    line: int | None
    message: str


def _is_closed(name: str) -> bool:
    dunder = len(name) > 4 and name.startswith("__") and name.endswith("__")
    return name not in OPEN_DUNDERS if dunder else name in INSPECT_ATTRIBUTES


class Policy(RestrictingNodeTransformer):
    """Ordinary Python, less the interpreter's internals. Unknown syntax stays refused."""

    def __init__(self) -> None:
        super().__init__()
        self.faults: list[Fault] = []
        self._unguarded: set[ast.AST] = set()

    def visit(self, node: ast.AST) -> Any:
        for field in _UNGUARDED_FIELDS:
            if part := getattr(node, field, None):
                self._unguarded.update(ast.walk(part))
        if type(node).__name__ in _PLAIN_NODES:
            return self.node_contents_visit(node)
        return super().visit(node)

    def error(self, node: ast.AST, info: str) -> None:
        self.faults.append(Fault(getattr(node, "lineno", None), info))

    def check_name(
        self, node: ast.AST, name: str | None, allow_magic_methods: bool = False
    ) -> None:
        if name and name.startswith("__") and _is_closed(name):
            self.error(node, _refusal(name))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self.check_name(node, node.id)
        return node

    def visit_alias(self, node: ast.alias) -> ast.AST:
        self.check_name(node, node.name)
        return node

    def visit_MatchClass(self, node: ast.MatchClass) -> Any:
        for name in filter(_is_closed, node.kwd_attrs):
            self.error(node, _refusal(name))
        return self.node_contents_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if _is_closed(node.attr):
            self.error(node, _refusal(node.attr))
        self.node_contents_visit(node)
        if not isinstance(node.ctx, ast.Load) or node in self._unguarded:
            return node
        guard = ast.copy_location(ast.Name(_GUARD, ast.Load()), node)
        return ast.copy_location(ast.Call(guard, [node], []), node)


def _refusal(name: str) -> str:
    return f"`{name}` reaches into the interpreter and is not allowed; do without it"


def compile_source(source: str, filename: str = FILENAME, *, restricted: bool = True) -> CodeType:
    """Raises `SyntaxError` for what Python or the policy refuses. Never runs `source`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as an unknown escape in a regular expression
        tree = ast.parse(source, filename)
        if restricted:
            policy = Policy()
            policy.visit(tree)
            if policy.faults:
                line, message = min(policy.faults, key=lambda fault: fault.line or 0)
                raise SyntaxError(message, (filename, line, None, None))
        return compile(tree, filename, "exec", dont_inherit=True)


_OPEN_BUILTINS = {
    name: value
    for name, value in vars(builtins).items()
    if name not in CLOSED_BUILTINS and (not name.startswith("_") or name == "__build_class__")
}
# Copied before the fork. In a child, copying it would write to 55 pages of reference counts.
_spare_builtins = [_OPEN_BUILTINS.copy()]


def new_module(
    name: str,
    imports: Collection[str],
    supplied: Mapping[str, ModuleType] | None = None,
    *,
    restricted: bool = True,
) -> ModuleType:
    """An empty module to `exec` compiled code in. Call this only inside a child.

    The code can import `imports` with their submodules, and the stand-ins in `supplied`.
    """
    module = sys.modules[name] = ModuleType(name)  # dataclasses and typing look it up there
    sys.modules.update(supplied or {})
    if restricted:
        names = _spare_builtins.pop() if _spare_builtins else _OPEN_BUILTINS.copy()
        names.update(_guards(imports, supplied or {}))
        vars(module)["__builtins__"] = names
    return module


def _guards(imports: Collection[str], supplied: Collection[str]) -> dict[str, Callable[..., Any]]:
    def allows(name: str) -> bool:
        return name in supplied or name.partition(".")[0] in imports or name == "__future__"

    def guard(value: Any) -> Any:
        # An allowed module often holds one that is not, as in `random._os`.
        if type(value) is ModuleType and not allows(value.__name__):
            raise ImportError(f"the module {value.__name__} is not allowed")
        return value

    def guarded_import(
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = None,
        level: int = 0,
    ) -> ModuleType:
        if type(fromlist) is list:  # C code's own import, as when strptime loads _strptime
            return __import__(name)
        if level or not allows(name):
            allowed = ", ".join(sorted(imports))
            raise ImportError(f"the module {name} is not allowed; these are: {allowed}")
        module = __import__(name, fromlist=fromlist or ())
        for member in fromlist or ():
            guard(getattr(module, member, None))
        return module

    def by_name(function: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(target: Any, name: str, *rest: Any) -> Any:
            if isinstance(name, str) and _is_closed(name):
                raise AttributeError(_refusal(name))
            return guard(function(target, name, *rest))

        return guarded

    named = {function.__name__: by_name(function) for function in (getattr, setattr, delattr)}
    return {_GUARD: guard, "__import__": guarded_import, **named}
