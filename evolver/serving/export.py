"""A legacy protocol as one file that needs only `openai`."""

from __future__ import annotations

import ast
import inspect
import io
import re
import subprocess
import sys
import tokenize
from collections.abc import Iterable, Mapping
from importlib import resources

import protocols.text
from evolver.errors import BadInput
from evolver.serving.answerer import Prepared
from evolver.settings.models import is_local
from loaders.imports import PROTOCOL_MODULES
from protocols.base import Reply

_NEEDS_US = {
    "_call_tool": "calls a tool of yours, which this file would lack",
    "_examples": "reads its run's train examples, which this file would lack",
}
_HEAD = '''\
"""A protocol from Evolver. It needs only the `openai` package, and runs with no sandbox.

    echo '{"query": "...", "context": "..."}' | python THIS_FILE

Or import it, and call `%s(context, query)`. The model is reached through OPENAI_BASE_URL,
OPENAI_API_KEY and WORKER_MODEL.
"""
'''
_FOR_REPLY = """\
from collections.abc import Mapping
from typing import Any, Self

Json = Mapping[str, Any]


"""
_TAIL = """\
def {answer}(context, query, messages=()):
    return {_answer}({protocol}(), context, query, messages)


if __name__ == "__main__":
    {_main}({answer})
"""


def export(prepared: Prepared, name: str) -> str:
    """Raises `BadInput` for a protocol that must stay with `serve`."""
    stays = f"so it stays with `evolver serve {name}`"
    if (mode := prepared.contract.name) != "legacy":
        raise BadInput(
            f"a {mode} protocol runs code that a model writes. That needs the sandbox, {stays}"
        )
    tree = ast.parse(prepared.source)
    used = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    defined = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for helper in sorted(_NEEDS_US.keys() & used - defined):
        raise BadInput(f"{name} {_NEEDS_US[helper]}, {stays}")

    models = prepared.settings.models
    constants = {
        "_MODEL": None if is_local(models.worker_model) else models.worker_model,
        "_MAX_TOKENS": models.max_tokens("worker"),
        "_FIELDS": models.extra_fields("worker"),
        "_ALIASES": {name: model for name, model in prepared.offer.models.items() if name != model},
    }
    runtime = resources.files(__package__).joinpath("standalone.py").read_text("utf-8")
    runtime = re.sub(
        rf"(?m)^({'|'.join(constants)})\b[^=]*= \S+",
        lambda found: f"{found[1]} = {constants[found[1]]!r}",
        runtime,
    )
    parts = (inspect.getsource(protocols.text), _FOR_REPLY + inspect.getsource(Reply), runtime)
    imports, bodies = zip(*(_split(part, keep_docstring=False) for part in parts), strict=True)
    ours = "\n\n\n".join(bodies)

    # The protocol keeps its names, and ours give way.
    taken = set(_top_level_names(tree))
    names = {n: f"{n}_" if n in taken else n for n in _top_level_names(ast.parse(ours))}
    ours, answer = _renamed(ours, names), "answer_" if "answer" in taken else "answer"
    own_imports, own = _split(prepared.source, keep_docstring=True)
    lines = sorted(
        {line for found in (*imports, own_imports) for line in found},
        key=lambda line: ("__future__" not in line, line),
    )
    sections = (
        _HEAD % answer + "\n" + "\n".join(lines),
        f"# What a protocol inherits, and how it is run.\n\n{ours}",
        f"# The protocol.\n\n{own}",
        _TAIL.format(protocol=_protocol_class(tree), answer=answer, **names),
    )
    return _tidied("\n\n\n".join(sections))


def _renamed(source: str, names: Mapping[str, str]) -> str:
    lines = source.split("\n")
    for token in reversed(list(tokenize.generate_tokens(io.StringIO(source).readline))):
        if token.type == tokenize.NAME and token.string in names:
            (row, start), line = token.start, lines[token.start[0] - 1]
            lines[row - 1] = line[:start] + names[token.string] + line[token.end[1] :]
    return "\n".join(lines)


def _tidied(source: str) -> str:
    for job in (("check", "--select", "I", "--fix-only"), ("format", "--line-length", "100")):
        command = [sys.executable, "-P", "-m", "ruff", *job, "--isolated", "--no-cache", "-"]
        done = subprocess.run(
            command, input=source, capture_output=True, encoding="utf-8", check=True
        )
        source = done.stdout
    return source


def _split(source: str, *, keep_docstring: bool) -> tuple[list[str], str]:
    """Its top-level imports, less those of Evolver, and the rest of its text."""
    tree, lines, imports = ast.parse(source), source.split("\n"), []
    for node in reversed(tree.body):
        is_docstring = node is tree.body[0] and ast.get_docstring(tree) is not None
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports += [] if _is_ours(node) else [ast.unparse(node)]
            put = _aliases(node) if _is_ours(node) else []
        elif is_docstring and not keep_docstring:
            put = []
        else:
            continue
        lines[node.lineno - 1 : node.end_lineno] = put
    return imports, re.sub(r"\A\s*\n", "", "\n".join(lines)).rstrip()


def _is_ours(node: ast.Import | ast.ImportFrom) -> bool:
    module = node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
    return module in PROTOCOL_MODULES or (module or "").startswith("protocols.")


def _aliases(node: ast.Import | ast.ImportFrom) -> list[str]:
    """What keeps the names that an import of ours gave."""
    if isinstance(node, ast.Import):
        raise BadInput(
            f"line {node.lineno}: write `from protocols import BaseProtocol` to export this"
        )
    return [f"{alias.asname} = {alias.name}" for alias in node.names if alias.asname]


def _top_level_names(tree: ast.Module) -> Iterable[str]:
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif not isinstance(node, ast.Import | ast.ImportFrom):
            names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
            yield from (name.id for name in names if isinstance(name.ctx, ast.Store))


def _protocol_class(tree: ast.Module) -> str:
    """As in a trial: the last class that derives from the base class."""
    derived = ["BaseProtocol"]
    for node in tree.body:
        if isinstance(node, ast.ImportFrom):
            derived += (a.asname for a in node.names if a.asname and a.name in derived)
        elif isinstance(node, ast.ClassDef) and {*derived} & set(map(ast.unparse, node.bases)):
            derived.append(node.name)
    return derived[-1]
