"""A folder as it was when the run began, so that a later edit cannot change a score."""

import hashlib
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from loaders.folders.copies import Entry
from loaders.folders.walk import walk

MAX_BYTES = 256 << 20
MAX_FILES = 20_000

Redact = Callable[[str], str]


class TooLarge(Exception):
    """The folder is more likely a home or a store of data than a task."""


@dataclass(frozen=True)
class Snapshot:
    origin: Path
    entries: Mapping[str, Entry] = field(repr=False)  # by relative path
    borrowed: tuple[str, ...] = ()  # libraries and granted paths, which a copy links to

    @staticmethod
    def of(
        root: Path,
        *,
        hidden: Collection[Path] = (),
        granted: Collection[Path] = (),
        redact: Redact = str,
    ) -> "Snapshot":
        """Raises `TooLarge` or `OSError`. `redact` takes keys out of each file."""
        root, borrowed, size = root.resolve(), [], 0
        entries: dict[str, Entry] = {}
        for path, kind in walk(root, [p.resolve() for p in hidden], granted):
            if len(entries) >= MAX_FILES:
                raise TooLarge(f"{root} holds more than {MAX_FILES:,} files")
            if kind == "borrowed":
                borrowed.append(path)
            elif (size := size + os.lstat(root / path).st_size) > MAX_BYTES:
                raise TooLarge(f"{root} holds more than {MAX_BYTES >> 20} MB")
            elif entry := read_entry(root, path, redact):
                entries[path] = entry
        return Snapshot(root, entries, tuple(borrowed))

    @cached_property
    def hashes(self) -> dict[str, str]:
        return {path: hash_of(entry) for path, entry in sorted(self.entries.items())}

    @cached_property
    def megabytes(self) -> int:
        return sum(len(entry.data) + 4096 for entry in self.entries.values()) >> 20

    def with_files(self, files: Mapping[str, str]) -> dict[str, Entry]:
        """Its entries, with these texts in place of its own or beside them."""
        entries = dict(self.entries)
        for path, text in files.items():
            executable = path in entries and bool(entries[path].mode & 0o100)
            entries[path] = Entry.file(text.encode(), executable)
        return entries

    def links(self) -> dict[str, Entry]:
        return {path: Entry.link(self.origin / path) for path in self.borrowed}


def read_entry(root: Path, path: str, redact: Redact = str) -> Entry | None:
    """A link that stays in the folder stays in each copy. One that leaves it needs a grant."""
    place = root / path
    if place.is_symlink():
        target = Path(os.path.realpath(place))
        inside = target.is_relative_to(root)
        return Entry.link(os.path.relpath(target, place.parent) if inside else target)
    if place.is_file():
        data = redact(place.read_bytes().decode("latin-1")).encode("latin-1")
        return Entry.file(data, bool(place.stat().st_mode & 0o100))
    return Entry() if place.is_dir() else None


def hash_of(entry: Entry) -> str:
    return hashlib.sha256(b"%o " % entry.mode + entry.data).hexdigest()[:16]
