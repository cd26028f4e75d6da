"""Markdown fences: putting text into one, and finding those of a reply."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

FENCE = re.compile(r"(?P<indent>[ \t]*)(?P<marks>`{3,}+|~{3,}+)\s*+(?P<label>[^`\s]*+)[^`]*")
_AFTER_PROSE = re.compile(r"(?P<indent>)[^`\"]*[:.] ?(?P<marks>`{3,})(?P<label>[\w+#-]*)\s*")


def fence(text: str, label: str = "") -> str:
    """The fence is longer than any run of backticks in `text`, which so cannot close it."""
    marks = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    body = text.removesuffix("\n")
    return f"{marks}{label}\n{body}\n{marks}"


@dataclass(frozen=True)
class Block:
    start: int  # the index of the line that opens it
    end: int  # and of the line that closes it
    marks: str
    label: str
    indent: str

    def text(self, lines: Sequence[str]) -> str:
        return "\n".join(
            line.removeprefix(self.indent) for line in lines[self.start + 1 : self.end]
        )


def find_blocks(lines: Sequence[str], *, nested: bool) -> list[Block] | None:
    """None if a fence stays open.

    Models put fences inside fences of the same length. With `nested`, an inner fence that has a
    label takes the next bare one for itself.
    """
    blocks = []
    opener, start, depth = None, 0, 0
    for index, line in enumerate(lines):
        found = FENCE.fullmatch(line)
        if opener is None:
            opener, start = found or _AFTER_PROSE.fullmatch(line), index
        elif found and _could_close(found, opener):
            if found["label"]:
                depth += nested
            elif depth:
                depth -= 1
            else:
                blocks.append(Block(start, index, *opener.group("marks", "label", "indent")))
                opener = None
    return None if opener else blocks


def _could_close(found: re.Match[str], opener: re.Match[str]) -> bool:
    deeper = len(found["indent"].expandtabs(4)) - len(opener["indent"].expandtabs(4))
    return found["marks"].startswith(opener["marks"]) and deeper < 4
