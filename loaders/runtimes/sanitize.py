"""From a model's reply to code that may run. Nothing here runs it; call it off the event loop."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from loaders.chain.names import names_bound, names_defined, names_read
from loaders.chain.rules import Rules
from loaders.chain.security import policy_faults, security_faults
from loaders.chain.syntax import MAX_CHARACTERS, build_tree, parse
from loaders.contract import Rejection
from loaders.generated_guest import UNASKED_IMPORTS
from protocols.text import extract_code

MAX_TESTS = 20

_PRELUDE = f"import {', '.join(UNASKED_IMPORTS)}"
_TEST_START = re.compile(r"^(?:async )?def (test_\w*)", re.MULTILINE)
_DEFINITION_START = re.compile(r"^(?=(?:async )?def )", re.MULTILINE)


@dataclass(frozen=True)
class Code:
    source: str
    fault: str = ""  # why it cannot run
    tests: Mapping[str, str] = field(default_factory=dict)  # for each, the source that it needs
    dropped: tuple[str, ...] = ()  # a line for each test that was taken out


def sanitize(reply: str, rules: Rules, sandbox: str | None = None) -> Code:
    """A sandbox, or the solver that follows `sandbox`. Unsafe code in either is a fault."""
    source, tree = _read(reply)
    if isinstance(tree, Rejection):
        return Code(source, str(tree))
    refused, read = _refused_imports(tree, rules), names_read(tree)
    modules = set(refused.values()) - {refused[name] for name in read & refused.keys()}
    drop = {n for n, node in enumerate(tree.body) if _is_clutter(node, modules)}
    guards = {n for n, node in enumerate(tree.body) if _is_main_guard(node)}
    source, tree = _prune(source, tree, drop, () if sandbox is None else guards, modules)
    if isinstance(tree, Rejection):
        return Code(source, str(tree))
    if not tree.body:
        return Code(source, "there is no code")
    return Code(source, str(next(iter(_faults(source, tree, rules, sandbox or "")), "")))


def sanitize_tests(reply: str, rules: Rules) -> Code:
    """Take out each test that is unsafe, cannot be called, or needs something unsafe."""
    source, tree = _read(reply)
    if isinstance(tree, Rejection):
        return _unusable(source, tree)
    refused = _refused_imports(tree, rules)
    modules = set(refused.values())
    reasons = _reasons_to_drop(tree, _faults(source, tree, rules), refused)
    dropped = tuple(
        f"{node.name}: {reasons[n]}" for n, node in _tests_in(tree).items() if n in reasons
    )
    source, tree = _prune(source, tree, reasons, (), modules)
    if isinstance(tree, Rejection):
        return _unusable(source, tree)
    if faults := _faults(source, tree, rules):
        return _unusable(source, faults[0])
    return Code(source, tests=_each_alone(source, tree), dropped=dropped)


def salvage_tests(source: str, rules: Rules) -> Code:
    """The tests of a file that is not valid Python as a whole, such as one that was cut off."""
    blocks = _DEFINITION_START.split(source[:MAX_CHARACTERS])
    faults = {block: fault for block in blocks if isinstance(fault := parse(block), Rejection)}
    code = sanitize_tests("".join(block for block in blocks if block not in faults), rules)
    lost = [line for block, fault in faults.items() for line in _unusable(block, fault).dropped]
    return replace(code, dropped=(*code.dropped, *lost))


def _unusable(source: str, fault: Rejection) -> Code:
    dropped = tuple(f"{name}: {fault.message}" for name in _TEST_START.findall(source))
    return Code(source, str(fault), dropped=dropped)


def _read(reply: str) -> tuple[str, ast.Module | Rejection]:
    """Valid Python stays whole, because its strings may hold fences."""
    source = re.sub(r"\r\n?", "\n", reply).strip()
    if isinstance(tree := parse(source), Rejection):
        source = extract_code(reply.replace("\r", ""))
        tree = parse(source)
    return source, tree


def _faults(source: str, tree: ast.Module, rules: Rules, earlier: str = "") -> list[Rejection]:
    whole = ast.Module([*build_tree(f"{earlier}\n{_PRELUDE}").body, *tree.body], [])
    return [*security_faults(tree, rules, whole), *policy_faults(source)]


def _prune(
    source: str,
    tree: ast.Module,
    drop: Collection[int],
    unwrap: Collection[int],
    modules: Collection[str],
) -> tuple[str, ast.Module | Rejection]:
    if not (drop or unwrap or modules):
        return source, tree
    from loaders.chain import edits

    try:
        source = edits.prune(source, drop=drop, unwrap=unwrap, modules=modules)
    except edits.UNREADABLE:
        return source, Rejection("syntax", None, "the code cannot be edited; write plainer Python")
    return source, parse(source)


def _refused_imports(tree: ast.Module, rules: Rules) -> dict[str, str]:
    """For each name that a top-level import would take from a refused module, that module."""
    return {
        name: module
        for node in tree.body
        for alias, module in _imports(node)
        if module != "__future__" and not rules.allows_import(module)
        for name in names_bound(alias) - {"_oracle"}
    }


def _imports(node: ast.stmt) -> Iterator[tuple[ast.alias, str]]:
    if isinstance(node, ast.Import):
        yield from ((alias, alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((alias, "." * node.level + (node.module or "")) for alias in node.names)


def _is_clutter(node: ast.stmt, modules: Collection[str]) -> bool:
    """An import of nothing but `modules`, or a stand-in that would hide the real oracle."""
    imported = {module for _, module in _imports(node)}
    return bool(imported and imported.issubset(modules)) or names_defined(node) == {"_oracle"}


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _tests_in(tree: ast.Module) -> dict[int, ast.FunctionDef | ast.AsyncFunctionDef]:
    return {
        n: node
        for n, node in enumerate(tree.body)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.name.startswith("test_")
    }


def _lines(node: ast.stmt) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def _reasons_to_drop(
    tree: ast.Module, faults: list[Rejection], refused: Mapping[str, str]
) -> dict[int, str]:
    unsafe = {fault.line: fault.message for fault in reversed(faults)}
    tests = _tests_in(tree)
    last = {node.name: n for n, node in tests.items()}
    modules = set(refused.values())
    reasons: dict[int, str] = {}
    lost = {name: f"importing `{module}` is not allowed" for name, module in refused.items()}
    for n, node in enumerate(tree.body):
        fault = next((unsafe[line] for line in _lines(node) if line in unsafe), None)
        if _is_clutter(node, modules) or (n not in tests and last.keys() & names_read(node)):
            reasons[n] = "the runtime supplies the oracle and calls the tests"
        elif fault and not any(module in modules for _, module in _imports(node)):
            reasons[n] = fault
            lost |= dict.fromkeys(names_defined(node), fault)
        elif n in tests and last[tests[n].name] != n:
            reasons[n] = "a later test has the same name"
        elif n in tests and (fault := _uncallable(tests[n])):
            reasons[n] = fault
    _drop_dependants(tree, lost, reasons)
    surplus = [n for n in tests if n not in reasons][MAX_TESTS:]
    return reasons | dict.fromkeys(surplus, f"only the first {MAX_TESTS} tests run")


def _drop_dependants(tree: ast.Module, lost: dict[str, str], reasons: dict[int, str]) -> None:
    """Add to `reasons` each statement that needs a `lost` name, however indirectly."""
    readers = defaultdict(list)
    for n, node in enumerate(tree.body):
        own = names_bound(node) if isinstance(node, ast.FunctionDef) else set()
        for name in names_read(node) - own:
            readers[name].append(n)
    pending = sorted(lost)
    while pending:
        name = pending.pop()
        for n in (n for n in readers[name] if n not in reasons):
            reasons[n] = f"it needs `{name}`, and {lost[name]}"
            fresh = sorted(new for new in names_defined(tree.body[n]) if new not in lost)
            lost |= dict.fromkeys(fresh, lost[name])
            pending += fresh


def _uncallable(test: ast.FunctionDef | ast.AsyncFunctionDef) -> str | None:
    slots = len(test.args.posonlyargs) + len(test.args.args)
    if not slots or slots - len(test.args.defaults) > 1 or None in test.args.kw_defaults:
        return "it must take one argument, the answer"
    return None


def _each_alone(source: str, tree: ast.Module) -> dict[str, str]:
    """Blank the other tests, so that not even their decorators run, and keep the line numbers."""
    tests, called = _tests_in(tree).values(), names_read(tree)
    owners = {line: test.name for test in tests if test.name not in called for line in _lines(test)}
    lines = list(enumerate(source.split("\n"), 1))
    return {
        name: "\n".join(text if owners.get(line, name) == name else "" for line, text in lines)
        for name in (test.name for test in tests)
    }
