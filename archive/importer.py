"""Make a journal from a folder of `protocol_<sha>.py` files and their `_meta.json`."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from archive.errors import NotFound
from archive.events import Proposal, Standing, Started
from archive.hashing import sha256
from archive.history import IMPORTED
from archive.journal import Journal

Reader = Callable[[Path], str]

_FILE = re.compile(r"protocol_(.+?)(_meta\.json|\.py)", re.IGNORECASE)
_NOTHING = ("", "none", "null", "nan")
_FEWEST_DIGITS = 4  # for one hash to be taken for the start of another


class BadMetadata(ValueError):
    """A `_meta.json` file cannot be understood."""


@dataclass(eq=False, kw_only=True)
class Entry:
    """One protocol of the folder."""

    names: list[str]  # in its file's name, then in its metadata
    source: str
    sha: str
    metadata: dict[str, Any]
    score: float | None
    generation: int | None
    visits: int | None
    parent_names: list[str]
    parents: list[Entry] = field(default_factory=list)


def read_folder(folder: Path, read: Reader) -> tuple[list[Entry], list[str]]:
    """The protocols, each after its parents, and warnings about what did not fit."""
    files = _files(folder) or _files(folder / "archive")
    entries, warnings = [], []
    for name, paths in files.items():
        source, meta = paths.get(".py"), paths.get("_meta.json")
        if source is None:
            warnings.append(f"{name} has metadata but no source, and was left out")
            continue
        if meta is None:
            warnings.append(f"{name} has no metadata, so it has no score and no parent")
        try:
            entries.append(_entry(name, read(source), _parse(read(meta)) if meta else {}))
        except BadMetadata as error:
            raise BadMetadata(f"{meta}: {error}") from None
        if not entries[-1].source.strip():
            warnings.append(f"the source of {name} is empty")
    if not entries:
        raise NotFound(f"{folder} holds no protocol_<sha>.py")
    warnings += _link(entries)
    return _parents_first(entries, warnings), warnings


def write_journal(entries: Sequence[Entry], journal: Journal) -> None:
    """The first entry counts as the seed, and the one with the highest score as the best."""
    started = Started(
        seed=entries[0].sha,
        mode=IMPORTED,
        suffix=".py",
        grader="unknown",
        grader_reason="the scores were imported",
        bounded=all(0 <= (entry.score or 0) <= 1 for entry in entries),
        splits={"train": 0, "validation": 0, "test": 0},
        identity={},
        components={},
    )
    standings: dict[str, Standing] = {}
    generations: dict[Entry, int] = {}
    champion = started.seed
    with journal.database.transaction():
        journal.record(started, 0.0)
        for number, entry in enumerate(entries):
            sha = journal.database.put_text(entry.source)
            new = sha not in standings
            standing = standings.setdefault(sha, Standing(sha=sha, score=entry.score, tasks=0))
            champion = sha if standing.rank > standings[champion].rank else champion
            depth = 1 + max((generations[parent] for parent in entry.parents), default=-1)
            generations[entry] = depth if entry.generation is None else entry.generation
            visits = {} if entry.visits is None else {"visit_count": entry.visits}
            proposal = Proposal(
                number=number,
                generation=generations[entry],
                fate="accepted" if new else "duplicate",
                sha=sha,
                parents=tuple(dict.fromkeys(parent.sha for parent in entry.parents)),
                generator=IMPORTED,
                intent=str(entry.metadata.get("intent") or ""),
                duplicate_of=None if new else sha,
                notes={"names": entry.names, "metadata": entry.metadata, **visits},
                standings=(standing,) if new else (),
                champion=champion,
            )
            journal.record(proposal, 0.0)


def _files(folder: Path) -> dict[str, dict[str, Path]]:
    """By name, then by ending."""
    files: dict[str, dict[str, Path]] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if found := _FILE.fullmatch(path.name):
            files.setdefault(found[1].lower(), {})[found[2].lower()] = path
    return files


def _parse(text: str) -> dict[str, Any]:
    """Python writes NaN and Infinity into JSON. Here they become null."""
    try:
        metadata = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except json.JSONDecodeError as error:
        raise BadMetadata(f"line {error.lineno} is not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise BadMetadata("a value is too deeply nested or too long") from None
    if not isinstance(metadata, dict):
        raise BadMetadata("it must hold one JSON object")
    return metadata


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _entry(name: str, source: str, metadata: dict[str, Any]) -> Entry:
    parents = _names(metadata.get("parent_sha")) + _names(metadata.get("parents"))
    return Entry(
        names=list(dict.fromkeys([name, *_names(metadata.get("sha"))])),
        source=source,
        sha=sha256(source),
        metadata=metadata,
        score=_number(metadata, "score"),
        generation=_whole(metadata, "generation"),
        visits=_whole(metadata, "visit_count"),
        parent_names=list(dict.fromkeys(parents)),
    )


def _names(value: object) -> list[str]:
    names = (str(name).strip().lower() for name in (value if isinstance(value, list) else [value]))
    return [name for name in names if name not in _NOTHING]


def _number(metadata: dict[str, Any], key: str) -> float | None:
    text = str(metadata.get(key)).strip()
    try:
        return None if text.lower() in _NOTHING else _finite(text)
    except ValueError:
        raise BadMetadata(f"`{key}` must be a number or null, not {text!r:.40}") from None


def _whole(metadata: dict[str, Any], key: str) -> int | None:
    number = _number(metadata, key)
    if number is not None and not number.is_integer():
        raise BadMetadata(f"`{key}` must be a whole number, not {number}")
    return None if number is None else int(number)


def _link(entries: Sequence[Entry]) -> Iterator[str]:
    """A parent may be named by more or by fewer digits than its own files give."""
    known = {name: entry for entry in entries for name in (entry.sha, *entry.names)}
    known |= {entry.names[0]: entry for entry in entries}  # a file's name is sure to be unique
    for entry in entries:
        for name in entry.parent_names:
            found = {known[name]} if name in known else {known[k] for k in known if _fit(k, name)}
            if len(found) == 1:
                entry.parents += found
            else:
                trouble = "fits several protocols" if found else "is missing"
                yield f"the parent {name} of {entry.names[0]} {trouble}"


def _fit(one: str, other: str) -> bool:
    shared = min(len(one), len(other))
    return shared >= _FEWEST_DIGITS and one[:shared] == other[:shared]


def _parents_first(entries: Sequence[Entry], warnings: list[str]) -> list[Entry]:
    """By generation, as far as parents allow. A cycle is cut above its earliest member."""
    done: dict[Entry, None] = {}
    by_age = sorted(
        entries, key=lambda e: (e.generation is None, e.generation, len(e.parent_names))
    )
    for start in by_age:
        path = {start: None}  # each one waits for the next
        while path:
            entry = next(reversed(path))
            parent = next((p for p in entry.parents if p not in done), None)
            if parent is None:
                done[path.popitem()[0]] = None
            elif parent not in path:
                path[parent] = None
            else:
                waiting = [*path, parent]
                cut = waiting[waiting.index(parent) + 1]
                parent.parents.remove(cut)
                warnings.append(
                    f"{parent.names[0]} is its own ancestor, so its link to {cut.names[0]} was cut"
                )
                path = {start: None}
    return list(done)
