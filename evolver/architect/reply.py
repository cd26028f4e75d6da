"""Read an architect's reply: its intent, and the child that it describes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import unified_diff
from functools import lru_cache
from pathlib import PurePosixPath

from archive.events import Fault
from evolver.architect.edits import EditError, Replacement, apply_edits
from evolver.text.fences import FENCE, Block, find_blocks
from evolver.text.forms import Form, FormError
from evolver.text.strings import truncate

PROSE_SUFFIXES = ("", ".txt", ".md", ".prompt")

_INTENT_CHARACTERS = 200
_MOST_VERSIONS = 3  # of the file in one reply; each may cost a validation
_INTENT = re.compile(r"[\s#>*_`-]*intent[*_`]*\s*[:：][\s*_`]*(.*)", re.IGNORECASE)
_THOUGHT = r"(?:think|thinking|thought|reasoning|analysis)"
_REASONING = re.compile(
    rf"\s*([<\[]{_THOUGHT}[>\]]).*?(?:[<\[]/{_THOUGHT}[>\]]|\Z)", re.DOTALL | re.IGNORECASE
)
_SEARCH = re.compile(r"\s*(<{3,}|-{3,}) *SEARCH>?\s*", re.IGNORECASE)
_DIVIDER = re.compile(r"\s*={3,}\s*")
_REPLACE = re.compile(r"\s*(>{3,}|\+{3,}) *REPLACE\s*", re.IGNORECASE)
_LEFT_OUT = r"\b(unchanged|existing|rest of|as before|as above|the same|omitted)\b"
_ELISION = re.compile(
    rf"\s*(#|//|/\*|--|<!--)?\s*[\[(]?\s*(\.\.\.|…).*{_LEFT_OUT}.*"  # ... rest unchanged
    r"|\s*(#|//|/\*|--|<!--|[\[(])\s*(the )?(rest|remainder) of .*"
    r"\b(unchanged|as before|as above|the same|omitted)\W*",
    re.IGNORECASE,
)
_NO_CHANGE = re.compile(r"\W*(none|nothing|n/a|no changes?)\W*", re.IGNORECASE)
_DECLINES = re.compile(r"(Sorry|Unfortunately|I(?:'m| am) sorry|I (?:could|can|did) ?n[o']?t)\b")
_SENTENCE = re.compile(r"(\*\*|[-*] |\d+\. |[^\W\da-z_])(?![\w.]*\s*(:[^=]*)?[=(\[]).*[^;{}\s]\s*")
_CODE = re.compile(r"[:{;]\s*?\n[ \t]++\S|^[\w.]+ ?= ?\S", re.MULTILINE)
_PREAMBLE = re.compile(r"\A\s*(Here|Below|Sure|Certainly)\b.*:[ \t]*\n")


class _Unusable(Exception):
    """The reply holds no source."""


@dataclass(frozen=True)
class Reading:
    """Either `sources`, the likeliest first, or a `fault`."""

    intent: str = ""
    sources: tuple[str, ...] = ()
    fault: Fault | None = None


def read_reply(text: str, base: str, *, prose: bool = False, form: Form | None = None) -> Reading:
    """`base` is the source that edits apply to. `prose` says that it is text and not code.

    Where the wrapping is ambiguous there are several sources, for validation to choose from.
    """
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if (thought := _REASONING.match(text)) and thought[1] not in base:
        text = text[thought.end() :]
    intent, lines = _take_intent(text.split("\n"), base)

    def read(part: str, file: str, path: str) -> list[str]:
        is_text = PurePosixPath(path).suffix in PROSE_SUFFIXES if path else prose
        return _versions(part.split("\n"), file, is_text, intent)

    try:
        sources = (form or Form("")).edit(base, "\n".join(lines), read)
    except (_Unusable, FormError) as error:
        return Reading(intent, fault=Fault("reply", None, str(error)))
    except EditError as error:
        return Reading(intent, fault=Fault("edit", None, str(error)))
    return Reading(intent, tuple(dict.fromkeys(sources)))


def _versions(lines: list[str], base: str, prose: bool, intent: str) -> list[str]:
    """What the lines may mean for one file, the likeliest first."""
    edits, lines = _take_edits(lines, base)
    blocks = _blocks(lines, prose)
    if edits := edits or _patch(blocks, lines, base):
        return [apply_edits(base, edits, align=align) for align in (False, True)]
    if not blocks and (_NO_CHANGE.fullmatch(intent) or _DECLINES.match("".join(lines).lstrip())):
        raise _Unusable("the reply proposes no change; make one, even if you are unsure of it")
    files = _files(blocks, lines, base, prose, declared=bool(intent))
    return [_with_endings_of(base, file) for file in files]


def stated_intent(output: str) -> str:
    """The last one in what an agent printed."""
    found = (_INTENT.fullmatch(line) for line in reversed(output.splitlines()))
    return next((one_line(match[1].strip("*_` ")) for match in found if match), "")


def diff_lines(parent: str, child: str, context: int) -> list[str]:
    """A unified diff, without the lines that name the files."""
    return list(unified_diff(parent.split("\n"), child.split("\n"), n=context, lineterm=""))[2:]


def summarise(parent: str, child: str) -> str:
    """Stands in for an intent that the architect did not state."""
    diff = diff_lines(parent, child, 0)
    added, removed = ([d[1:] for d in diff if d[0] == sign and d[1:].strip()] for sign in "+-")
    if not added and not removed:
        return "no change"
    return one_line(f"+{len(added)} -{len(removed)} lines: {(added or removed)[0]}")


def one_line(text: str) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return truncate(line, _INTENT_CHARACTERS)


def _take_intent(lines: list[str], base: str) -> tuple[str, list[str]]:
    """A line of the file may look like an intent, so inside a fence only a first line counts."""
    blocks = find_blocks(lines, nested=False) or []
    inside = {at for block in blocks for at in range(block.start + 2, block.end)}
    for at, line in enumerate(lines):
        found = _INTENT.fullmatch(line)
        if found and at not in inside and line[0] not in " \t" and line not in base:
            return one_line(found[1].strip("*_ ")), lines[:at] + lines[at + 1 :]
    return "", lines


def _take_edits(lines: list[str], base: str) -> tuple[list[Replacement], list[str]]:
    """The SEARCH/REPLACE edits, and the lines around them."""
    edits: list[Replacement] = []
    rest: list[str] = []
    start = None
    for at, line in enumerate(lines):
        if _SEARCH.fullmatch(line):
            if start is not None:
                break
            start = at
        elif start is None:
            if _REPLACE.fullmatch(line):
                raise _Unusable("an edit lacks its first line, <<<<<<< SEARCH")
            rest.append(line)
        elif _REPLACE.fullmatch(line):
            if "\n".join(lines[start : at + 1]) in base:  # the file itself is about such edits
                rest += lines[start : at + 1]
            else:
                edits.append(_edit(lines[start + 1 : at], base))
            start = None
    if start is not None:
        raise _Unusable("an edit lacks its last line, >>>>>>> REPLACE")
    return edits, rest


def _edit(body: list[str], base: str) -> Replacement:
    dividers = [at for at, line in enumerate(body) if _DIVIDER.fullmatch(line)]
    if not dividers:
        raise _Unusable("an edit lacks the line ======= between its two parts")
    # An underlined heading looks like a divider, but it is in the file.
    divider = next((at for at in dividers if "\n".join(body[: at + 1]) not in base), dividers[0])
    search, new = body[:divider], body[divider + 1 :]
    if new and _DIVIDER.fullmatch(new[-1]) and new[-1] not in base.splitlines():
        raise _Unusable("an edit has the line ======= twice; it stands once, between its two parts")
    if _is_fenced(search) and search[0] not in base:
        search, new = search[1:-1], new[1:-1] if _is_fenced(new) else new
    return Replacement(tuple(search), tuple(new))


def _is_fenced(lines: Sequence[str]) -> bool:
    return len(lines) > 1 and all(FENCE.fullmatch(line) for line in (lines[0], lines[-1]))


def _blocks(lines: list[str], prose: bool) -> list[Block]:
    blocks = find_blocks(lines, nested=True)
    if blocks is None and not prose:  # a string in the code may open a fence and not close it
        blocks = find_blocks(lines, nested=False)
    if blocks is None:
        raise _Unusable(
            "a fence is never closed, so the file may be incomplete; close it, and if the file "
            "holds fences of its own, put a longer one around it"
        )
    return blocks


def _patch(blocks: Sequence[Block], lines: list[str], base: str) -> list[Replacement]:
    """Nobody asked for a unified diff, but its hunks are edits too."""
    patches = (block.text(lines) for block in blocks if block.label in ("diff", "patch"))
    hunks = [
        hunk.strip("\n").split("\n")
        for patch in patches
        if patch not in base
        for hunk in re.split(r"(?m)^@@.*$", patch)[1:]
    ]

    def side(hunk: list[str], sign: str) -> tuple[str, ...]:
        return tuple(line[1:] for line in hunk if line[:1] in ("", " ", sign))

    return [Replacement(side(hunk, "-"), side(hunk, "+")) for hunk in hunks]


def _files(
    blocks: list[Block], lines: list[str], base: str, prose: bool, *, declared: bool
) -> list[str]:
    whole = "\n".join(lines).strip("\n")
    if prose:
        bare = [_PREAMBLE.sub("", whole).strip("\n")]
        if not blocks:
            files = bare if declared or _kept(base, whole) >= 0.3 else []
        else:
            files = _ranked([block.text(lines) for block in _rejoined(blocks, base)], base)[:1]
            if "```" in base and _kept(base, "".join(files)) < 0.5 <= _kept(base, whole):
                files = bare  # the fences were the text's own
    else:
        parts = [block.text(lines) for block in blocks]
        files = _ranked(parts, base)
        if len(blocks) > 1:  # one file in pieces, or one with bare fences inside a string
            files += [replace(blocks[0], end=blocks[-1].end).text(lines), "\n\n".join(parts)]
        code = _without_sentences(lines, base)
        if _CODE.search(code) or _kept(base, code) >= 0.5:
            files += [code, whole]
    files = [file for file in files if file.strip()]
    if not files:
        raise _Unusable("the reply holds neither a file nor a SEARCH/REPLACE edit")
    for line in files[0].split("\n"):
        if _ELISION.fullmatch(line) and line not in base:
            raise _Unusable(f"the file leaves text out, at {one_line(line)!r}; write all of it")
    return files


def _rejoined(blocks: list[Block], base: str) -> list[Block]:
    """Bare fences inside a text cut it into pieces, and no validation would notice."""
    joined = blocks[:1]
    for block in blocks[1:]:
        last = joined[-1]
        if not block.label and block.marks == last.marks and (last.label or last.marks in base):
            joined[-1] = replace(last, end=block.end)
        else:
            joined.append(block)
    return joined


def _ranked(texts: list[str], base: str) -> list[str]:
    """Those most like a version of `base`, the last first. Examples and quotations are left out."""
    same = base.replace("\r\n", "\n")
    changed = {t: _kept(base, t) for t in dict.fromkeys(texts[::-1]) if t.strip() != same.strip()}
    best = max(changed.values(), default=0.0)
    if best < 0.2 and len(changed) < len(set(texts)):
        return [same]
    return [text for text, kept in changed.items() if kept >= 0.75 * best][:_MOST_VERSIONS]


def _kept(base: str, text: str) -> float:
    """The share of the words of `base` that `text` has."""
    return len(_words(base) & _words(text)) / max(1, len(_words(base)))


@lru_cache(maxsize=4)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _without_sentences(lines: list[str], base: str) -> str:
    """Code that has no fence, without the talk before and after it."""
    code = [
        at
        for at, line in enumerate(lines)
        if line.strip() and (line in base or not _SENTENCE.fullmatch(line))
    ]
    return "\n".join(lines[code[0] : code[-1] + 1]) if code else ""


def _with_endings_of(base: str, file: str) -> str:
    """A reply cannot show line endings, and frozen text must keep its own."""
    file = file.rstrip("\n") + "\n" * base[len(base.rstrip("\r\n")) :].count("\n")
    return file.replace("\n", "\r\n") if base.partition("\n")[0].endswith("\r") else file
