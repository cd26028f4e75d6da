"""The evaluator's folder as its child sees it: a read-only copy that holds no secret."""

import ast
import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from loaders.chain.syntax import tree_if_python
from loaders.programs.temporary import folder_for_this_process

MAX_BYTES = 256 << 20
MAX_FILES = 20_000

_SETTINGS_FILE = re.compile(r".*\.(ya?ml|json|toml|env|ini|cfg)", re.IGNORECASE)
_CONFIG_NAME = re.compile(r"config.*\.ya?ml|.*\.env", re.IGNORECASE)
_CONFIG_KEY = re.compile(rb"""(api[-_](key|base)|base[-_]url)["']?\s*[:=]""", re.IGNORECASE)
_CONFIG_BYTES = 100_000
_NOT_THE_TASK = ("__pycache__", "node_modules", "openevolve_output")
_TELLTALES = ("run.db", "pyvenv.cfg")  # of a run's folder, and of a virtualenv

_copies: dict[str, Path] = {}


class TooLarge(Exception):
    """The folder is more likely a home or a whole project than a task."""


class File(NamedTuple):
    data: bytes
    executable: bool
    sha: str  # before redaction, since a replay may be given no key


@dataclass(frozen=True)
class Folder:
    """Read once, so that an edit during a run cannot change a score."""

    evaluator: str  # its file's name
    files: Mapping[str, File] = field(repr=False)  # by relative path

    @staticmethod
    def around(evaluator: Path, hidden: Collection[Path], redact: Callable[[str], str]) -> "Folder":
        root, files, size = evaluator.parent, {}, 0
        for path in dict.fromkeys((evaluator, *_shown(root, {p.resolve() for p in hidden}))):
            size += path.stat().st_size
            if size > MAX_BYTES:
                raise TooLarge(f"{root} holds more than {MAX_BYTES >> 20} MB")
            data = path.read_bytes()
            if not (_SETTINGS_FILE.fullmatch(path.name) and _is_config(path.name, data)):
                files[path.relative_to(root).as_posix()] = File(
                    data=redact(data.decode("latin-1")).encode("latin-1"),
                    executable=os.access(path, os.X_OK),
                    sha=hashlib.sha256(data).hexdigest(),
                )
        return Folder(evaluator.name, files)

    @cached_property
    def used(self) -> dict[str, str]:
        """The hashes of the evaluator and of the files that it imports or names, and so on.

        Notes and logs that merely lie beside it may change without ending a run.
        """
        found, pending = {}, [self.evaluator]
        while pending:
            if (name := pending.pop()) not in found:
                data, _, found[name] = self.files[name]
                words = set(_mentions(data)) if name.endswith(".py") else set()
                pending += (path for path in self.files if words and words & _names_of(path))
        return dict(sorted(found.items()))

    @cached_property
    def code(self) -> str:
        used = (self.files[name].data for name in self.used if name.endswith(".py"))
        return b"\n".join(used).decode(errors="replace")

    @cached_property
    def entries(self) -> frozenset[str]:
        return frozenset(name.partition("/")[0] for name in self.files)

    @cached_property
    def _key(self) -> str:
        hashed = hashlib.sha256()
        for name, file in self.files.items():
            hashed.update(os.fsencode(name) + hashlib.sha256(file.data).digest())
        return hashed.hexdigest()

    def copy(self) -> Path:
        """Made once in each process, and removed when that ends."""
        if self._key not in _copies:
            root = folder_for_this_process()
            for name, file in self.files.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(file.data)
                (root / name).chmod(0o500 if file.executable else 0o400)
            _copies[self._key] = root
        return _copies[self._key]


def _shown(root: Path, hidden: Collection[Path]) -> Iterator[Path]:
    """Links are left out, since one could lead to anything."""
    pending, count = [root], 0
    while pending:
        for path in sorted(pending.pop().iterdir()):
            if (count := count + 1) > MAX_FILES:
                raise TooLarge(f"{root} holds more than {MAX_FILES:,} files")
            if path.name.startswith(".") or path.name in _NOT_THE_TASK or path.is_symlink():
                continue
            if path.resolve() in hidden or not os.access(path, os.R_OK):
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and not any((path / name).exists() for name in _TELLTALES):
                pending.append(path)


def _is_config(name: str, data: bytes) -> bool:
    return bool(_CONFIG_NAME.fullmatch(name) or _CONFIG_KEY.search(data, 0, _CONFIG_BYTES))


def _mentions(code: bytes) -> Iterator[str]:
    """The modules that `code` imports, and the parts of each string that could be a path."""
    tree = tree_if_python(code.decode(errors="replace").removeprefix("\ufeff"))
    for node in ast.walk(tree) if tree else ():
        match node:
            case ast.alias(name) | ast.ImportFrom(str(name)):
                yield from (f"{part}{end}" for part in name.split(".") for end in ("", ".py"))
            case ast.Constant(str(text)):
                yield from text.split("/")


def _names_of(path: str) -> set[str]:
    return set(PurePosixPath(path).parts)
