"""Slips against the contract that have one sure remedy, and so need no model to mend them."""

import ast
from collections.abc import Iterator, Sequence

from loaders.chain.names import names_bound, names_read
from loaders.chain.rules import Rules
from loaders.chain.seed_class import Method, SeedClass, find_seed_class
from loaders.chain.syntax import parse
from loaders.contract import Rejection
from protocols.base import Seed


def mend_slips(source: str, rules: Rules, methods: Sequence[Method]) -> str:
    """Mend a helper's underscores or case, a missing optional parameter, a forgotten import."""
    tree = parse(source)
    if isinstance(tree, Rejection) or (seed := find_seed_class(tree)) is None:
        return source
    renames = _misspelt_helpers(tree, seed)
    parameters = dict(_missing_parameters(seed, methods))
    imports = sorted((names_read(tree) - names_bound(tree)).intersection(rules.imports))
    if not (renames or parameters or imports):
        return source
    from loaders.chain import edits

    try:
        return edits.mend(source, renames=renames, parameters=parameters, imports=imports)
    except edits.UNREADABLE:
        return source


def _misspelt_helpers(tree: ast.Module, seed: SeedClass) -> dict[str, str]:
    def bare(name: str) -> str:
        return name.replace("_", "").lower()

    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    offered = {name for name in (*dir(Seed), *seed.members()) if not name.startswith("__")}
    defined = offered | {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    meant: dict[str, list[str]] = {}
    for name in offered:
        meant.setdefault(bare(name), []).append(name)
    unknown = {node.attr for node in attributes} - defined
    return {name: meant[bare(name)][0] for name in unknown if len(meant.get(bare(name), ())) == 1}


def _missing_parameters(seed: SeedClass, methods: Sequence[Method]) -> Iterator[tuple[int, str]]:
    for method in methods:
        name, optional, _ = method.parameters[-1].partition("=")
        match seed.members().get(method.name):
            case ast.FunctionDef(args=ast.arguments([], given, None, []), lineno=line) if optional:
                if len(given) == len(method.parameters):  # `self` stands in for the missing one
                    yield line, name
