"""The syntax stage. Its limits keep from Python, ruff and libcst what would hang or crash them."""

import ast
import re
import threading
import warnings

from loaders.contract import Rejection

MAX_CHARACTERS = 100_000
MAX_BRACKET_DEPTH = 20
MAX_TREE_DEPTH = 100
MAX_ADJACENT_STRINGS = 200
MAX_FSTRING_BRACES = 2000
MAX_IMPORTED_NAMES = 200
MAX_INTEGER_BITS = 10_000

_FILENAME = "<candidate>"
# The compiler's warnings about a candidate are not for our user's terminal.
warnings.filterwarnings("ignore", module=_FILENAME)
# Before Python 3.11.8, two threads that build trees at once can raise SystemError.
_PARSER = threading.Lock()

# Closing quotes are optional and repeats are possessive, so that any text scans in linear time.
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\r\n]*+)
      | (?P<prefix>[A-Za-z]{0,2})(?P<string>
            "{3}(?:[^"\\]|\\.|"(?!""))*+(?:"{3})? | "(?:[^"\\\r\n]|\\\r\n|\\.)*+"?
          | '{3}(?:[^'\\]|\\.|'(?!''))*+(?:'{3})? | '(?:[^'\\\r\n]|\\\r\n|\\.)*+'?)
      | \w++ | [^\s\\]""",
    re.VERBOSE | re.DOTALL,
)
_UNREADABLE = re.compile("[\0\ud800-\udfff]")
_TOO_DEEP = (
    f"the code nests more than {MAX_TREE_DEPTH} levels deep (each `elif` and each operator in a "
    "chain is a level); split it into steps, or use a table"
)


def parse(source: str) -> ast.Module | Rejection:
    """The tree of `source`, if it is within the limits and would compile."""
    if rejection := _check_text(source):
        return rejection
    try:
        tree = build_tree(source)
        if rejection := _check_tree(tree):
            return rejection
        _compile(source)
    except SyntaxError as error:
        return _explain(error, source)
    except (RecursionError, MemoryError):  # how Python's parser says that its stack is full
        return Rejection("syntax", None, _TOO_DEEP)
    return tree


def build_tree(source: str) -> ast.Module:
    """A new tree of source whose text is known to be within the limits."""
    with _PARSER:
        return ast.parse(source, _FILENAME)


def tree_if_python(text: str) -> ast.Module | None:
    """For text that need not be code."""
    try:
        return build_tree(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _check_text(source: str) -> Rejection | None:
    def at(offset: int, message: str) -> Rejection:
        return Rejection("syntax", source.count("\n", 0, offset) + 1, message)

    if len(source) > MAX_CHARACTERS:
        message = f"the source has {len(source):,} characters; cut it to {MAX_CHARACTERS:,}"
        return Rejection("syntax", None, message)
    if found := _UNREADABLE.search(source):
        return at(found.start(), f"the character {found[0]!a} cannot stand in source; remove it")
    depth = strings = braces = 0
    for token in _TOKEN.finditer(source):
        if token["comment"]:
            continue
        if token["string"]:
            strings += 1
            template = token["string"] if "f" in token["prefix"].lower() else ""
            inside = _bracket_depth(template)
            braces += template.count("{")
        else:
            strings = inside = 0
            depth = _depth_after(token[0], depth)
        if depth + inside > MAX_BRACKET_DEPTH:
            return at(
                token.start(),
                f"more than {MAX_BRACKET_DEPTH} brackets are open; close them, or name the parts",
            )
        if braces > MAX_FSTRING_BRACES:  # Python's time for them grows with their square
            return at(token.start(), f"f-strings hold over {MAX_FSTRING_BRACES} fields; use a loop")
        if strings > MAX_ADJACENT_STRINGS:
            return at(
                token.start(),
                f"more than {MAX_ADJACENT_STRINGS} strings in a row; use one triple-quoted string",
            )
    return None


def _depth_after(token: str, depth: int) -> int:
    if token in ("(", "[", "{"):
        return depth + 1
    return max(depth - 1, 0) if token in (")", "]", "}") else depth


def _bracket_depth(text: str) -> int:
    depth = deepest = 0
    for character in text:
        depth = _depth_after(character, depth)
        deepest = max(deepest, depth)
    return deepest


def _check_tree(tree: ast.Module) -> Rejection | None:
    pending: list[tuple[ast.AST, int, int]] = [(tree, 0, 1)]
    imported = 0
    while pending:
        node, depth, line = pending.pop()
        line = getattr(node, "lineno", line)
        # These chains are flat here, but libcst nests them.
        if isinstance(node, ast.BoolOp):
            depth += len(node.values) - 2
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            depth += len(node.generators) - 1
        elif isinstance(node, ast.alias):
            depth += node.name.count(".")
            imported += 1
        elif isinstance(node, ast.ImportFrom):
            depth += (node.module or "").count(".")
        if depth > MAX_TREE_DEPTH:
            return Rejection("syntax", line, _TOO_DEEP)
        if imported > MAX_IMPORTED_NAMES:  # ruff's report grows with their square
            message = f"more than {MAX_IMPORTED_NAMES} names are imported; keep those you use"
            return Rejection("syntax", None, message)
        value = node.value if isinstance(node, ast.Constant) else None
        if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
            return Rejection("syntax", line, "this number is too long; compute it instead")
        pending.extend((child, depth + 1, line) for child in ast.iter_child_nodes(node))
    return None


def _compile(source: str) -> None:
    """Raise the errors that only the compiler finds, such as `return` outside a function."""
    tree = build_tree(source)
    # A `finally` block is compiled once for each way out, which nesting makes exponential.
    for node in ast.walk(tree) if "finally" in source else ():
        if isinstance(node, ast.Try | ast.TryStar) and node.finalbody:
            node.orelse, node.finalbody = node.orelse + node.finalbody, []
            node.handlers = node.handlers or [ast.ExceptHandler(None, None, [ast.Pass()])]
            ast.fix_missing_locations(node)
    compile(tree, _FILENAME, "exec", dont_inherit=True)


def _explain(error: SyntaxError, source: str) -> Rejection:
    lines = dict(enumerate(source.split("\n"), start=1))
    text = lines.get(error.lineno or 0, "").strip()
    if text.startswith("```"):
        return Rejection("syntax", error.lineno, "remove the Markdown fence: give only Python")
    where = f" in {text[:80]!r}" if text else ""
    return Rejection("syntax", error.lineno, f"{error.msg}{where}; make it valid Python")
