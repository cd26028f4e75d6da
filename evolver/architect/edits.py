"""Apply SEARCH/REPLACE edits to a source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches


class EditError(Exception):
    """An edit has no single place in the source. The message says how to mend it."""


@dataclass(frozen=True)
class Replacement:
    search: tuple[str, ...]  # lines, without their endings
    replace: tuple[str, ...]


def apply_edits(source: str, edits: Sequence[Replacement], *, align: bool = False) -> str:
    """Apply all in order, or raise `EditError`. Other lines stay byte for byte.

    Where a SEARCH is found at another indentation, its replacement moves with it. With `align`,
    every replacement starts at the indentation of the text that it replaces.
    """
    for number, edit in enumerate(edits, 1):
        try:
            source = _apply(source, edit, align)
        except EditError as error:
            raise EditError(f"the SEARCH of edit {number} {error}") from None
    return source


def _apply(source: str, edit: Replacement, align: bool) -> str:
    if not any(line.strip() for line in edit.search):
        raise EditError("is empty; to insert, search for a line beside the place and repeat it")
    lines = source.split("\n")
    ending = "\r" if lines[0].endswith("\r") else ""
    for attempt in (edit, Replacement(_trimmed(edit.search), _trimmed(edit.replace))):
        if (start := _locate(lines, attempt.search)) is not None:
            end = start + len(attempt.search)
            new = [line + ending for line in _reindented(attempt, lines[start:end], align)]
            if new and end == len(lines):
                new[-1] = new[-1].removesuffix("\r")
            return "\n".join([*lines[:start], *new, *lines[end:]])

    part = f"{ending}\n".join(_trimmed(edit.search))
    first = source.find(part)
    if first < 0:
        raise EditError(f"matches nothing; copy it from the file exactly{_hint(lines, edit)}")
    if first != source.rfind(part):
        raise EditError("matches more than once; add lines around it until it matches once")
    if _splits_word(source, first) or _splits_word(source, first + len(part)):
        raise EditError("matches only part of a word or number; copy whole lines")
    return source.replace(part, f"{ending}\n".join(_trimmed(edit.replace)))


def _locate(lines: Sequence[str], search: Sequence[str]) -> int | None:
    """Where the lines stand: as they are indented, or failing that at any indentation."""
    for strip in (str.rstrip, str.strip):
        have, wanted = [strip(line) for line in lines], [strip(line) for line in search]
        starts = [at for at in range(len(have)) if have[at : at + len(wanted)] == wanted]
        if len(starts) > 1:
            where = ", ".join(str(start + 1) for start in starts[:5])
            raise EditError(
                f"matches {len(starts)} times (lines {where}); "
                "add lines around it until it matches once"
            )
        if starts:
            return starts[0]
    return None


def _reindented(edit: Replacement, found: Sequence[str], align: bool) -> Sequence[str]:
    actual, searched, written = _indent(found), _indent(edit.search), _indent(edit.replace)
    if written == actual or (searched == actual and not align):
        return edit.replace
    assumed = written if align else searched
    return [_shifted(line, assumed, actual) for line in edit.replace]


def _shifted(line: str, old: str, new: str) -> str:
    if not line.strip():
        return line
    if line.startswith(old):
        return new + line[len(old) :]
    outdent = len(old) - len(_indent([line]))
    return new[: max(0, len(new) - outdent)] + line.lstrip(" \t")


def _indent(lines: Sequence[str]) -> str:
    first = next((line for line in lines if line.strip()), "")
    return first[: len(first) - len(first.lstrip(" \t"))]


def _trimmed(lines: tuple[str, ...]) -> tuple[str, ...]:
    filled = [index for index, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else ()


def _splits_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and text[at - 1 : at + 1].replace("_", "a").isalnum()


def _hint(lines: Sequence[str], edit: Replacement) -> str:
    have = [line.strip() for line in lines]
    missing = next((line.strip() for line in edit.search if line.strip() not in have), None)
    if not missing:
        return ": its lines are all there, but not together in this order"
    near = get_close_matches(missing[:200], [line[:200] for line in have], 1)
    return f": the file has no line {missing[:200]!r}" + "".join(f", but {n!r}" for n in near)
