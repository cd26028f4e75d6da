"""The evaluator's folder as its child sees it: a copy that holds no secret."""

import ast
import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from loaders.bundle import folders_above
from loaders.chain.syntax import tree_if_python
from loaders.folders.copies import Entry
from loaders.folders.snapshot import MAX_BYTES, MAX_FILES, Redact, TooLarge
from loaders.programs import shinka

_SETTINGS_FILE = re.compile(r".*\.(ya?ml|json|toml|env|ini|cfg)", re.IGNORECASE)
_CONFIG_NAME = re.compile(r"config.*\.ya?ml|.*\.env", re.IGNORECASE)
_CONFIG_KEY = re.compile(rb"""(api[-_](key|base)|base[-_]url)["']?\s*[:=]""", re.IGNORECASE)
_CONFIG_BYTES = 100_000
_NOT_THE_TASK = ("__pycache__", "node_modules", "openevolve_output")
_TELLTALES = ("run.db", "pyvenv.cfg")  # of a run's folder, and of a virtualenv


class File(NamedTuple):
    data: bytes
    executable: bool
    sha: str  # before redaction, since a replay may be given no key


@dataclass(frozen=True)
class Folder:
    """Read once, so that an edit during a run cannot change a score."""

    evaluator: str  # its file's name
    files: Mapping[str, File] = field(repr=False)  # by relative path
    origin: Path = Path()
    home: str = ""  # the way to it from the launch folder, such as `tasks/sorting/`
    named: dict[str, File] = field(default_factory=dict, repr=False)  # of the launch folder
    lent: Mapping[str, str] = field(default_factory=dict)  # granted paths, by their place in a copy
    hidden: tuple[Path, ...] = ()  # resolved; such as the run, which may lie in a package

    @staticmethod
    def around(evaluator: Path, hidden: tuple[Path, ...], redact: Redact) -> "Folder":
        root = evaluator.parent
        files = _read_all(root, (evaluator, *_shown(root, hidden)), redact)
        return Folder(evaluator.name, files, root.resolve(), hidden=hidden)

    def launched_from(self, launch: Path, granted: Iterable[str], redact: Redact) -> "Folder":
        """With what the evaluator names, or the user grants, by paths that start in `launch`."""
        inside = self.origin.is_relative_to(launch)
        home = (
            "".join(f"{part}/" for part in self.origin.relative_to(launch).parts) if inside else ""
        )
        code = (self.files[name].data for name in self.used if name.endswith(".py"))
        paths = _named_in(code, launch, self.hidden)
        named = _read_all(launch, (p for p in paths if not p.is_relative_to(self.origin)), redact)
        if not inside:  # the two folders become one
            own = {name.partition("/")[0] for name in self.files}
            named = {name: f for name, f in named.items() if name.partition("/")[0] not in own}
        root = launch if inside else self.origin
        lent = {Path(p).relative_to(root).as_posix(): p for p in granted if root in Path(p).parents}
        return replace(self, home=home, named=named, lent=lent)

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
    def is_shinka(self) -> bool:
        tree = _tree(self.files[self.evaluator].data)
        return bool(tree and shinka.is_script(tree))

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Of the copy, which stands for the launch folder. Paths may start there or in `home`."""
        own = {f"{self.home}{name}": file for name, file in self.files.items()}
        entries = {name: Entry.file(f.data, f.executable) for name, f in (self.named | own).items()}
        taken = {above for name in entries for above in (name, *folders_above(name))}
        for name, target in self.lent.items():
            if name not in taken and not entries.keys() & folders_above(name):
                entries[name] = Entry.link(target)
        taken = {name.partition("/")[0] for name in entries}
        tops = {name.partition("/")[0] for name in self.files} - taken
        return entries | {name: Entry.link(f"{self.home}{name}") for name in tops}


def _read(path: Path, redact: Redact) -> File | None:
    data = path.read_bytes()
    if _SETTINGS_FILE.fullmatch(path.name) and _is_config(path.name, data):
        return None
    redacted = redact(data.decode("latin-1")).encode("latin-1")
    return File(redacted, os.access(path, os.X_OK), hashlib.sha256(data).hexdigest())


def _read_all(root: Path, paths: Iterable[Path], redact: Redact) -> dict[str, File]:
    files, size = {}, 0
    for path in dict.fromkeys(paths):
        if (size := size + path.stat().st_size) > MAX_BYTES:
            raise TooLarge(f"{root} holds more than {MAX_BYTES >> 20} MB")
        if file := _read(path, redact):
            files[path.relative_to(root).as_posix()] = file
    return files


def _named_in(code: Iterable[bytes], launch: Path, hidden: Collection[Path]) -> Iterator[Path]:
    """The files under `launch` that the code names by a relative path."""
    for node in (node for text in code if (tree := _tree(text)) for node in ast.walk(tree)):
        parts: list[object] = []
        match node:
            case ast.Constant(str(text)):
                parts = [text]
            case ast.Call(ast.Attribute(attr="join") | ast.Name("Path"), arguments):
                parts = [a.value if isinstance(a, ast.Constant) else None for a in arguments]
        if parts and all(isinstance(part, str) for part in parts):
            name = PurePosixPath(*map(str, parts))
            if name.is_absolute() or any(part.startswith(".") for part in name.parts):
                continue
            path = launch / name
            if os.path.isfile(path) and path.resolve() == path and path not in hidden:
                yield path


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
    tree = _tree(code)
    for node in ast.walk(tree) if tree else ():
        match node:
            case ast.alias(name) | ast.ImportFrom(str(name)):
                yield from (f"{part}{end}" for part in name.split(".") for end in ("", ".py"))
            case ast.Constant(str(text)):
                yield from text.split("/")


def _tree(code: bytes) -> ast.Module | None:
    return tree_if_python(code.decode(errors="replace").removeprefix("\ufeff"))


def _names_of(path: str) -> set[str]:
    return set(PurePosixPath(path).parts)
