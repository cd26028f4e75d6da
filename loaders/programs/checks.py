"""The validation chain for programs, and their second hash."""

import ast
import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec

from loaders.chain.fingerprint import fingerprint as python_fingerprint
from loaders.chain.lint import check_lint
from loaders.chain.rules import Rules
from loaders.chain.security import imported_names, security_faults
from loaders.chain.syntax import MAX_CHARACTERS, parse
from loaders.contract import Checked, Rejection
from loaders.imports import SEED_IMPORTS, STANDARD_IMPORTS
from loaders.programs.regions import Regions, keep_frozen, split

_IMPORTS = (
    *STANDARD_IMPORTS,
    *SEED_IMPORTS,
    *("array", "cmath", "numbers", "time", "warnings", "numpy"),
    *("threading", "concurrent", "queue"),
)
BRACED = frozenset(
    (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".cs", ".go", ".java", ".js", ".ts", ".rs")
)
_BRACED_TOKEN = re.compile(
    r"""(//[^\n]*|/\*.*?(?:\*/|\Z))
      | ("(?:[^"\\]|\\.)*+"?|`[^`]*+`?|'(?:[^'\\\n]|\\.)*+'?
         |[\w.]+|(?:(?!/[/*])[-+*/<>=&|!])+|\S|\n)""",
    re.VERBOSE | re.DOTALL,
)
_LINE_COMMENT = re.compile(r"^[ \t]*(#|//|--|;|%|!)\s*EVOLVE-BLOCK-START", re.MULTILINE)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Checker:
    """Judges a child by its seed. What the user's own seed does, a child may do too."""

    regions: Regions
    rules: Rules | None = None  # for Python alone
    tolerated: frozenset[str] = frozenset()
    quoted_markers: tuple[bool, ...] = ()

    def validate(self, source: str) -> Checked:
        tree = parse(source) if self.rules else _check_text(source)
        if isinstance(tree, Rejection):
            return Checked(source, tree)
        if tree and self.rules:
            if rejection := check_lint(source, self.rules).rejection:
                return Checked(source, rejection)
            unsafe = (
                f for f in security_faults(tree, self.rules) if f.message not in self.tolerated
            )
            if first := min(unsafe, key=lambda fault: (fault.line, fault.message), default=None):
                return Checked(source, first)
        return _keep_frozen(source, self.regions, tree, self.quoted_markers)


@lru_cache(maxsize=8)
def checker_for(seed: str, suffix: str, imports: tuple[str, ...]) -> Checker | Rejection:
    regions = split(seed)
    if isinstance(regions, Rejection):
        return regions
    if suffix != ".py":
        return Checker(regions)
    tree = parse(seed)
    if isinstance(tree, Rejection):
        return tree
    science = [name for name in ("scipy", "numba") if find_spec(name)]
    allowed = {*_IMPORTS, *science, *imports, *imported_roots(tree)} - {"__future__"}
    rules = Rules(imports=tuple(sorted(allowed)), allow_while=True, fix=False)
    tolerated = frozenset(fault.message for fault in security_faults(tree, rules))
    return Checker(regions, rules, tolerated, _quoted_markers(tree, seed))


def check_project_file(text: str, seed: str | None, suffix: str) -> Checked:
    """A project's file may do all that its language can: its build and its tests judge it."""
    regions = split(seed or "")
    if isinstance(regions, Rejection):
        return Checked(text, regions)
    if text == seed:
        return Checked(text)
    if rejection := _check_characters(text):
        return Checked(text, rejection)
    # Where the seed is beyond our parser, as newer syntax is, that is no fault of the child's.
    if suffix == ".py" and isinstance(was := _parse_module(seed or ""), ast.Module):
        if isinstance(tree := _parse_module(text), Rejection):
            return Checked(text, tree)
        return _keep_frozen(text, regions, tree, _quoted_markers(was, seed or ""))
    return keep_frozen(text, regions)


def _parse_module(text: str) -> ast.Module | Rejection:
    return parse(text.removeprefix("\ufeff")) if text.strip() else ast.Module([], [])


def _keep_frozen(
    source: str, regions: Regions, tree: ast.Module | None, quoted_markers: tuple[bool, ...]
) -> Checked:
    checked = keep_frozen(source, regions)
    if tree and not checked.rejection and _quoted_markers(tree, source) != quoted_markers:
        message = "a string runs across a marker and swallows frozen code; close it in its block"
        return Checked(source, Rejection("contract", None, message))
    return checked


def imported_roots(tree: ast.AST) -> set[str]:
    return {path.partition(".")[0] for path in imported_names(tree).values()}


@lru_cache(maxsize=1024)
def fingerprint(source: str, suffix: str) -> str:
    """Where we do not know the language, only blank lines and whole-line comments are ignored."""
    if suffix == ".py":
        return python_fingerprint(source)
    if suffix in BRACED:
        source = " ".join(token for _, token in _BRACED_TOKEN.findall(source) if token)
    sign = _LINE_COMMENT.search(source)
    lines = (line.strip() if suffix in BRACED else line.rstrip() for line in source.split("\n"))
    kept = (line for line in lines if line and not (sign and line.lstrip().startswith(sign[1])))
    return hashlib.sha256("\n".join(kept).encode()).hexdigest()


def _check_text(source: str) -> Rejection | None:
    if len(source) > MAX_CHARACTERS:
        message = f"the source has {len(source):,} characters; cut it to {MAX_CHARACTERS:,}"
        return Rejection("syntax", None, message)
    if not source.strip():
        return Rejection("syntax", None, "the file is empty")
    return _check_characters(source)


def _check_characters(source: str) -> Rejection | None:
    if found := _UNSTORABLE.search(source):
        line = source.count("\n", 0, found.start()) + 1
        return Rejection("syntax", line, f"remove the character {found[0]!a}")
    return None


def _quoted_markers(tree: ast.Module, source: str) -> tuple[bool, ...]:
    """For each marker, whether it stands inside a string."""
    regions = split(source)
    strings = [node for node in ast.walk(tree) if isinstance(node, ast.Constant | ast.JoinedStr)]
    return tuple(
        any(node.lineno < line < (node.end_lineno or 0) for node in strings)
        for line in (regions.marker_lines if isinstance(regions, Regions) else ())
    )
