"""As much of Dolphin's `.dph` syntax as it takes to tell a prompt's words from its program."""

from __future__ import annotations

import re
from collections.abc import Iterator

SUFFIX = ".dph"
RULES = (
    "The file is a Dolphin agent. Write plain words: add no `->`, `>>`, `/block/`, `@tool(` or "
    "new `$variable`, and start no line with `#`, which makes it a comment. Inside a quoted "
    "string, use no quotes of the same kind."
)

_STRING = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'"""
_BLOCK = re.compile(
    rf"^[ \t]*/(?:prompt|explore|judge)/(?P<params>\((?:{_STRING}|[^)\"'])*+\))?"
    r"(?P<body>.*?)(?:->|>>)\s*(?P<output>\w+)",
    re.MULTILINE | re.DOTALL,
)
_SYSTEM = re.compile(rf"""\bsystem_prompt\s*=\s*(?:""(?="))?({_STRING})""", re.DOTALL)
_CONTROL = re.compile(
    r"->|>>|@[\w-]+\(|/(?:if|for|parallel|def|end|exit|code|python|prompt|explore|judge)/"
)
_VARIABLE = re.compile(r"\$\{?[^\W\d]\w*(?:\.\w+|\[[^\]]*\]?)*")  # Dolphin evaluates an index
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)


def sections(text: str) -> Iterator[tuple[str, int, int]]:
    """Each `system_prompt` string as `system`, and each block's text by its output's name."""
    for block in _BLOCK.finditer(text):
        if block["params"] and (system := _SYSTEM.search(text, *block.span("params"))):
            yield "system", system.start(1) + 1, system.end(1) - 1
        yield block["output"], *block.span("body")


def new_code(before: str, after: str) -> str | None:
    """What `after` adds that Dolphin would run, or take as structure."""
    old, new = (_COMMENT.sub("", text) for text in (before, after))
    if _CONTROL.findall(old) != _CONTROL.findall(new):
        return "it adds, removes or comments out a `->`, `>>`, `/block/` or `@tool(`"
    if _parameters(old) != _parameters(new):
        return "it changes a block's parameters, or ends a quoted string"
    added = sorted(set(_VARIABLE.findall(new)) - set(_VARIABLE.findall(old)))
    return f"it uses {added[0][:60]}, which the original does not" if added else None


def _parameters(text: str) -> list[str]:
    return [_SYSTEM.sub("", block["params"] or "") for block in _BLOCK.finditer(text)]
