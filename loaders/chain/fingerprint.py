"""The second hash of a candidate, which finds duplicates."""

import ast
import hashlib

from loaders.chain.syntax import parse
from loaders.contract import Rejection


def fingerprint(source: str) -> str:
    """A hash that is blind to comments, docstrings and layout. Broken source hashes as text."""
    tree = parse(source)
    if not isinstance(tree, Rejection):
        # A docstring is more than a comment where code reads it, as pydantic's schemas do.
        if "__doc__" not in source and "pydantic" not in source:
            _drop_docstrings(tree)
        source = ast.dump(tree)
    return hashlib.sha256(source.encode("utf-8", "surrogatepass")).hexdigest()


def _drop_docstrings(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_bare_string(statement)]


def _is_bare_string(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant(str())):
            return True
    return False
