"""Divide a reply that edits several files into its parts for each file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from evolver.text.fences import FENCE, fence, find_blocks

_SEARCH = re.compile(r"\s*<{3,} *SEARCH>?\s*", re.IGNORECASE)
_DIVIDER = re.compile(r"\s*={3,}\s*")
_REPLACE = re.compile(r"\s*>{3,} *REPLACE\s*", re.IGNORECASE)
_ORNAMENT = re.compile(
    r"^(?:[\s#>*`=-]|//|\d+[.)] )*(?:(?:new |edit )?(?:file(?:name)?|path)\**:[\s*`]*)?"
    r"|[\s*`:<=]*(?:\((?:new|whole)[ \w]*\))?[\s*`:]*$",
    re.IGNORECASE,
)
_PATH = re.compile(r"[\w@+~./\\-]*[./][\w@+./\\-]*\w")
_FILE_HEADER = re.compile(r"(?m)^--- (.*)\n\+\+\+ (.*)\n(?=@@)")
_GIT_LINES = re.compile(r"(?m)^(diff --git |index \w+\.\.|(new|deleted) file mode ).*\n?")
_NOWHERE = "/dev/null"


class Unaddressed(ValueError):
    """It is not clear which file is meant. The message says how to mend it."""


class Part(NamedTuple):
    path: str
    kind: Literal["edit", "diff", "whole", "removal"]
    text: str  # for an edit or a diff, as a reply about that one file would have it


def parts_of(reply: str, files: Mapping[str, str]) -> list[Part]:
    """In the reply's order. A fenced block that names no file is taken for an illustration."""
    lines = _with_edits_as_lines(reply.split("\n"))
    blocks = find_blocks(lines, nested=True) or find_blocks(lines, nested=False)
    if blocks is None and not any(map(_is_edit, lines)):
        raise Unaddressed("a fence is never closed, so a file may be incomplete; close it")
    starts = {b.start: b for b in blocks or () if not any(map(_is_edit, lines[b.start : b.end]))}
    parts: list[Part] = []
    path, fresh, at = None, False, 0  # `fresh` until something follows the path
    while at < len(lines):
        line = lines[at]
        if named := _path_in(line, files):
            path, fresh = named, True
        elif _is_edit(line):
            parts.append(_edit(line, path, fresh, files))
            fresh = False
        elif line.strip() and not FENCE.fullmatch(line):
            fresh = fresh and path in files
            path = path if fresh or (parts and parts[-1].path == path) else None
        if block := starts.get(at):
            text, at = block.text(lines), block.end
            first, _, rest = text.partition("\n")
            if _FILE_HEADER.search(text) and (block.label in ("diff", "patch") or not fresh):
                parts += _diffs(text, files)
            elif path and block.label in ("diff", "patch"):
                parts.append(Part(path, "diff", fence(text, "diff")))
            elif path and fresh:
                parts.append(Part(path, "whole", text))
            elif (named := _path_in(first, files)) and named in files:
                parts.append(Part(named, "whole", text if first in files[named] else rest))
            fresh = False
        at += 1
    return parts or list(_diffs(reply, files))


def _with_edits_as_lines(lines: Sequence[str]) -> list[str]:
    """An edit may hold anything, half a fence too, so each becomes one item."""
    joined: list[str] = []
    inside = False
    for line in lines:
        if inside:
            joined[-1] += f"\n{line}"
        else:
            joined.append(line)
        inside = not _REPLACE.fullmatch(line) if inside else bool(_SEARCH.fullmatch(line))
    return joined


def _is_edit(item: str) -> bool:
    return "\n" in item


def _path_in(line: str, files: Mapping[str, str]) -> str | None:
    if _is_edit(line) or len(line) > 300:
        return None
    if FENCE.fullmatch(line):  # such as ```python title="src/main.py"
        return next((_known(word, files) for word in _PATH.findall(line)), None)
    word = line.strip() if line.strip() in files else _ORNAMENT.sub("", line)
    return _known(word, files) if word in files or _PATH.fullmatch(word) else None


def _known(word: str, files: Mapping[str, str]) -> str:
    return word if word in files else word.replace("\\", "/").removeprefix("./")


def _edit(text: str, path: str | None, fresh: bool, files: Mapping[str, str]) -> Part:
    """An edit with no path of its own goes to the last file named, or the one with its lines."""
    body = text.split("\n")[1:]
    divider = next((at for at, line in enumerate(body) if _DIVIDER.fullmatch(line)), len(body))
    search = [line.strip() for line in body[:divider] if line.strip()]
    if path and path not in files and not search and _REPLACE.fullmatch(body[-1]):
        return Part(path, "whole", "\n".join(body[divider + 1 : -1]))
    having = [name for name, held in files.items() if all(line in held for line in search)]
    if not fresh and path not in having and len(having) == 1:
        path = having[0]
    if path is None:
        raise Unaddressed("an edit names no file; put the file's path on the line before it")
    return Part(path, "edit", text)


def _diffs(patch: str, files: Mapping[str, str]) -> Iterator[Part]:
    found = _FILE_HEADER.split(_GIT_LINES.sub("", patch))[1:]
    for old, new, hunks in zip(found[::3], found[1::3], found[2::3], strict=True):
        old, new = (name.partition("\t")[0].strip() for name in (old, new))
        name = old if new == _NOWHERE else new
        path = _known(name if name in files else re.sub("^[ab]/", "", name), files)
        if new == _NOWHERE:
            yield Part(path, "removal", "")
        elif old == _NOWHERE:
            yield Part(path, "whole", "\n".join(re.findall(r"(?m)^\+(.*)", hunks)))
        else:
            yield Part(path, "diff", fence(hunks, "diff"))
