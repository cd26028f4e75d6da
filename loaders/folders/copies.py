"""Private copies of a folder. One that a trial has used is put right and used again."""

import asyncio
import contextlib
import os
import stat
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from loaders.bundle import folders_above
from loaders.folders.temporary import folder_for_this_process
from sandbox import SandboxError
from sandbox.files import remove

_LONG_AGO = 1_600_000_000  # the time of every file, so that any write changes it
_FOLDER, _LINK = stat.S_IFDIR | 0o755, stat.S_IFLNK | 0o777


class Entry(NamedTuple):
    """A file, a folder or a link."""

    data: bytes = b""  # of a link, where it leads
    mode: int = _FOLDER

    @staticmethod
    def file(data: bytes, executable: bool = False) -> "Entry":
        return Entry(data, stat.S_IFREG | (0o755 if executable else 0o644))

    @staticmethod
    def link(target: str | Path) -> "Entry":
        return Entry(os.fsencode(target), _LINK)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Copy:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._known: dict[str, tuple[Entry, tuple[int, ...]]] = {}

    def hold(self, entries: Mapping[str, Entry], is_stray: Callable[[str], bool] = bool) -> None:
        """Make the folder hold these, and no stray. Whatever it holds, no link is followed."""
        folders = {path.rpartition("/")[0] for path in entries} - {""}
        folders |= {above for folder in folders for above in folders_above(folder)}
        missing = dict.fromkeys(folders, Entry()) | dict(entries)
        if not all(missing[folder].is_folder for folder in folders):
            raise ValueError("a path leads through a file or a link")
        pending = [""]
        while pending:
            prefix = pending.pop()
            for name in os.listdir(f"{self.root}/{prefix}"):
                path = prefix + name
                if path not in missing and not is_stray(path):
                    continue
                if path not in missing or not self.has(path, missing[path]):
                    remove(f"{self.root}/{path}")
                elif missing.pop(path).is_folder:
                    pending.append(f"{path}/")
        for path, entry in sorted(missing.items()):
            self._make(path, entry)

    def has(self, path: str, entry: Entry) -> bool:
        place = f"{self.root}/{path}"
        try:
            found = os.lstat(place)
            if stat.S_ISLNK(found.st_mode):
                return entry == Entry.link(os.readlink(place))
            if found.st_mode != entry.mode or entry.is_folder:
                return found.st_mode == entry.mode
            # On tmpfs, whose device has no number, a write through mmap leaves no trace in `stat`.
            if os.major(found.st_dev) and self._known.get(path) == (entry, _stamp(found)):
                return True
            untouched = (found.st_nlink, found.st_mtime) == (1, _LONG_AGO)
            return untouched and self.reads(path, entry.data)
        except OSError:
            return False

    def reads(self, path: str, data: bytes) -> bool:
        """Whether that is a file with this content, whatever its mode and its time."""
        place = f"{self.root}/{path}"
        try:
            found = os.lstat(place)
            if not stat.S_ISREG(found.st_mode) or found.st_size != len(data):
                return False
            with open(place, "rb", buffering=0) as file:
                return file.read() == data
        except OSError:
            return False

    def _make(self, path: str, entry: Entry) -> None:
        place = f"{self.root}/{path}"
        if entry.is_folder:
            os.mkdir(place)
        elif entry.is_file:
            with open(place, "xb") as file:
                file.write(entry.data)
            os.utime(place, (_LONG_AGO, _LONG_AGO))
        else:
            with contextlib.suppress(*[OSError] * (os.name == "nt")):  # it may allow no links
                os.symlink(os.fsdecode(entry.data), place)
            return
        os.chmod(place, stat.S_IMODE(entry.mode))
        self._known[path] = (entry, _stamp(os.lstat(place)))


_idle: defaultdict[str, list[Copy]] = defaultdict(list)


@contextlib.asynccontextmanager
async def private_copy(name: str, entries: Mapping[str, Entry]) -> AsyncIterator[Copy]:
    """Copies of one `name` should differ little. All that writes to it must end with the block."""
    try:
        copy = await asyncio.to_thread(_prepared, name, entries)
    except OSError as error:
        raise SandboxError(f"The sandbox cannot copy {name}: {error}") from error
    yield copy
    _idle[name].append(copy)  # not after an exception, which may have left a process in it


def _prepared(name: str, entries: Mapping[str, Entry]) -> Copy:
    try:
        copy = _idle[name].pop()
    except IndexError:
        copy = Copy(folder_for_this_process().resolve())
    copy.hold(entries)
    return copy


def _stamp(found: os.stat_result) -> tuple[int, ...]:
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
