"""Which field holds what. It is decided for a whole file, so that all its records read alike."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_lowercase
from typing import Any

from evolver.tasks.names import SPARE_NAMES, SYSTEM_NAMES, USUAL_NAMES, parse_named, several
from evolver.tasks.record import plain
from evolver.tasks.values import is_blank, unpacked

_NUMBERED = re.compile(r"(|op|opt|option|choice|answer|ans|ending|alternative)\(?([a-z]|\d\d?)\)?")
_SURELY_OPTIONS = ("option", "choice")
_MARKS = (list(ascii_lowercase), [str(n) for n in range(26)], [str(n) for n in range(1, 27)])


class Fields:
    """A record's fields, and those inside them as `outer.inner`, found by their plain names."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.values = _flatten(data)
        self.keys: dict[str, list[str]] = {}  # of those that are not blank
        for key, value in self.values.items():
            if not is_blank(value):
                self.keys.setdefault(plain(key), []).append(key)

    def find(self, names: Iterable[str]) -> list[str]:
        return [key for name in names for key in self.keys.get(name, ())]

    def get(self, name: str) -> Any:
        return self.values[self.keys[name][0]] if name in self.keys else None


class Layout:
    def __init__(self, named: tuple[str, ...], records: Sequence[Fields]) -> None:
        self.named = parse_named(named)
        self._spelling = {plain(key): key for fields in records for key in fields.values}
        self._filled = {name for fields in records for name in fields.keys}
        chosen = {part: self._listed(name) for part, name in self.named.items()}
        self._taken = {name for names in chosen.values() for name in names}
        # For each part its plain names. Of a part in `joined` all count, of another just one.
        self.names = {part: self._free(names) for part, names in USUAL_NAMES.items()} | chosen
        self.joined = {part for part, names in chosen.items() if len(names) > 1}
        self.spare: set[str] = set()  # the parts that a spare name stands for
        self._fall_back("messages", unless=("query",))
        self._fall_back("query", unless=("messages",))
        self._fall_back("answer", unless=("rubrics",))
        if not self._has("choices"):
            self._find_option_columns(records)
        if self.names["answer"] == ["targetscores"]:
            self._fall_back("choices")
        shown = "context" not in self.named  # `--field context=` asks for nothing more
        self.system = self._free(SYSTEM_NAMES) if shown else []
        # Without a gold answer, `text` may well be what a user's grader compares with.
        self.passage = self._free(["text"]) if shown and self._wants_a_passage() else []

    def is_free(self, name: str) -> bool:
        return name not in self._taken

    def spelt(self, name: str) -> str:
        return self._spelling[name]

    def missing(self) -> str:
        """The complaint about a field that the user named and no record fills, or ""."""
        for part, given in self.named.items():
            names = self.names[part]
            optional = self._spelling if part in self.joined else ()
            for name, typed in zip(names, several(given) if optional else [given], strict=False):
                if name not in self._filled and name not in optional:
                    return self._no_such(typed)
        return ""

    def _no_such(self, name: str) -> str:
        seen = [key for key in self._spelling.values() if key != name]
        close = difflib.get_close_matches(name, seen, 1)
        hint = f"did you mean {close[0]!r}?" if close else f"there are {seen!r:.200}"
        return f"nothing in a field named {name!r}; {hint}"

    def _listed(self, name: str) -> list[str]:
        """A field's own name may hold a comma."""
        whole = ("," in name and plain(name) in self._spelling) or name in self._spelling.values()
        return [plain(item) for item in ([name] if whole else several(name))]

    def _free(self, names: Iterable[str]) -> list[str]:
        return [plain(name) for name in names if self.is_free(plain(name))]

    def _has(self, part: str) -> bool:
        return part in self.named or not self._filled.isdisjoint(self.names[part])

    def _fall_back(self, part: str, unless: tuple[str, ...] = ()) -> None:
        present = self._spelling if part == "query" else self._filled  # to say that it is empty
        found = [name for name in self._free(SPARE_NAMES[part]) if name in present]
        if found and not any(map(self._has, (part, *unless))):
            self.names[part] = found[:1]
            self.spare.add(part)

    def _wants_a_passage(self) -> bool:
        others = self._has("context") or self._has("messages") or "query" in self.spare
        return self._has("answer") and not others

    def _find_option_columns(self, records: Sequence[Fields]) -> None:
        """Columns such as `A` to `D` or `choice0` to `choice3`."""
        series: dict[str, dict[str, str]] = {}
        for name in filter(self.is_free, self._spelling):
            if (found := _NUMBERED.fullmatch(name)) and (found[1] or not found[2].isdecimal()):
                series.setdefault(found[1], {})[found[2]] = name
        answer = self.names["answer"]
        if not self._has("answer") and not self._has("rubrics"):
            answer = self._free(["correct"])
        for stem, by_mark in series.items():
            names = max((_run(by_mark, marks) for marks in _MARKS), key=len)
            if len(names) > 1 and (stem in _SURELY_OPTIONS or _pointed_at(names, answer, records)):
                self.names |= {"choices": names, "answer": answer}
                self.joined.add("choices")
                self.spare.add("choices")
                return


def mark_of(column: str) -> str:
    """What tells an option's column from its neighbours: `b` for `Option B`."""
    found = _NUMBERED.fullmatch(plain(column))
    return found[2] if found and (found[1] or not found[2].isdecimal()) else ""


def _run(by_mark: Mapping[str, str], marks: list[str]) -> list[str]:
    length = next((n for n, mark in enumerate(marks) if mark not in by_mark), len(marks))
    return [by_mark[mark] for mark in marks[:length]]


def _pointed_at(columns: list[str], answer: list[str], records: Sequence[Fields]) -> bool:
    """Whether most gold answers pick among the columns. `a` and `b` may just be operands."""
    hits = 0
    for fields in records:
        golds = [plain(str(fields.values[key])) for key in fields.find(answer)]
        letters = set(ascii_lowercase[: len(columns)])
        names = {*columns, *letters}
        if columns != ["a", "b"]:
            names |= set(ascii_lowercase)  # a letter past the last column is then refused
            names |= {plain(str(fields.get(column))) for column in columns}
            names |= set(map(str, range(len(columns) + 1)))
        hits += any(
            gold in names or set(re.sub(r"\W|and", "", gold) or "?") <= letters for gold in golds
        )
    return 2 * hits > len(records)


def _flatten(data: Mapping[str, Any], prefix: str = "", depth: int = 3) -> dict[str, Any]:
    fields = {}
    for key, value in data.items():
        fields[f"{prefix}{key}"] = value
        inner = unpacked(value) if plain(key) == "metadata" else value
        if depth and isinstance(inner, Mapping):
            fields |= _flatten(inner, f"{prefix}{key}.", depth - 1)
    return fields
