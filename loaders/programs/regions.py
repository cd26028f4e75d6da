"""The blocks of a program that may evolve, and the frozen text around them. Any language."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from loaders.contract import Checked, Rejection

START, END = "EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# A marker opens a comment. One that a sentence or a string only mentions does not count.
_MARKER = re.compile(rf"(?:^[^\w`]*|[#/*;%!-]\s*|^\s*(?i:rem|dnl|c)\s+)({START}|{END})\b")


@dataclass(frozen=True)
class Regions:
    """`frozen` has one part more than `blocks`, and holds the markers' own lines."""

    frozen: tuple[str, ...]
    blocks: tuple[str, ...]
    marker_lines: tuple[int, ...]

    def filled(self, blocks: tuple[str, ...]) -> str:
        return "".join(a + b for a, b in zip(self.frozen, (*blocks, ""), strict=True))

    def spans(self) -> list[range]:
        """Where each block stands in the source."""
        spans, at = [], 0
        for before, block in zip(self.frozen, self.blocks, strict=False):
            at += len(before)
            spans.append(range(at, at + len(block)))
            at += len(block)
        return spans


def split(source: str) -> Regions | Rejection:
    """With no markers, the whole file is one block."""
    parts: list[list[str]] = [[]]
    markers: list[int] = []
    for number, line in enumerate(_LINE.findall(source), 1):
        found = _MARKER.search(line) if line.count("EVOLVE-BLOCK-") == 1 else None
        if not found:
            parts[-1].append(line)
            continue
        due = END if len(markers) % 2 else START
        if found[1] != due:
            return Rejection("contract", number, f"{found[1]} stands where {due} is due")
        markers.append(number)
        if due == START:
            parts[-1].append(line)
        parts.append([] if due == START else [line])
    if len(markers) % 2:
        return Rejection("contract", markers[-1], f"this {START} has no {END}; close the block")
    texts = ["".join(part) for part in parts] if markers else ["", source, ""]
    return Regions(tuple(texts[::2]), tuple(texts[1::2]), tuple(markers))


def keep_frozen(source: str, seed: Regions) -> Checked:
    """The blocks of `source` in the seed's frozen text, unless more than blanks differ there."""
    child = split(source)
    if isinstance(child, Rejection):
        return Checked(source, child)
    if not seed.marker_lines:
        if child.marker_lines:
            message = "the whole file may change, so remove the markers"
            return Checked(source, Rejection("contract", child.marker_lines[0], message))
        return Checked(source)
    if len(child.marker_lines) != len(seed.marker_lines):
        message = (
            f"the file must have {len(seed.blocks)} block(s) from {START} to {END}, not "
            f"{len(child.marker_lines) // 2}; keep the markers and all the text outside them"
        )
        return Checked(source, Rejection("contract", None, message))
    first_lines = (1, *child.marker_lines[1::2])
    for first, was, now in zip(first_lines, seed.frozen, child.frozen, strict=True):
        if was != now and (rejection := _difference(was, now, first)):
            return Checked(source, rejection)
    return Checked(seed.filled(child.blocks))


def _difference(was: str, now: str, first_line: int) -> Rejection | None:
    def filled(text: str) -> list[tuple[int, str]]:
        lines = enumerate(text.split("\n"), first_line)
        return [(number, line.rstrip()) for number, line in lines if line.strip()]

    for (_, old), (line, new) in zip_longest(filled(was), filled(now), fillvalue=(0, "")):
        if old != new:
            mend = f"put back {old[:120]!r}" if old else f"remove {new[:120]!r}"
            message = f"the markers and the text outside them are frozen; {mend}"
            return Rejection("contract", line or None, message)
    return None
