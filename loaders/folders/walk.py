"""The entries of a folder that belong to its project: what git would track, less secrets."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal

from pathspec import GitIgnoreSpec

Kind = Literal["file", "folder", "link", "borrowed"]  # the last is read where it is, not copied

_PRIVATE = re.compile(
    r"\.(git|hg|svn|jj|ssh|aws|gnupg|netrc|npmrc|pypirc|git-credentials|envrc|DS_Store)"
    r"|\.env(\..*)?|.*\.env|id_(rsa|ed25519|ecdsa)"
    r"|__pycache__|\.(pytest|mypy|ruff)_cache|openevolve_output"
)
_Rules = list[tuple[Path, GitIgnoreSpec]]  # each with the folder that it speaks of, innermost last


def walk(
    root: Path, hidden: Collection[Path] = (), borrowed: Collection[Path] = ()
) -> Iterator[tuple[str, Kind]]:
    """Paths relative to `root`, which must be resolved. No link is followed."""
    pending = [("", _inherited(root))]
    left_out, lent = set(map(str, hidden)), sorted(map(str, borrowed))
    while pending:
        prefix, rules = pending.pop()
        here = root / prefix
        rules = [*rules, *_read(here, ".gitignore")]
        relative = [(_prefix(here, base), spec) for base, spec in reversed(rules)]
        with os.scandir(here) as scanned:
            entries = sorted(scanned, key=lambda entry: entry.name)
        for entry in entries:
            path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
            if entry.path in lent or (is_folder and _holds_libraries(entry)):
                yield path, "borrowed"
            elif entry.path in left_out or _PRIVATE.fullmatch(entry.name):
                continue
            elif _ignored(entry.name + "/" * is_folder, relative):
                inside = (b for b in lent if b.startswith(entry.path + os.sep))
                yield from ((Path(b).relative_to(root).as_posix(), "borrowed") for b in inside)
            elif entry.is_symlink():
                yield path, "link"
            elif entry.is_file():
                yield path, "file"
            elif is_folder and not os.path.exists(os.path.join(entry.path, "run.db")):
                yield path, "folder"
                pending.append((f"{path}/", rules))


def _holds_libraries(entry: "os.DirEntry[str]") -> bool:
    return entry.name == "node_modules" or os.path.exists(os.path.join(entry.path, "pyvenv.cfg"))


def _ignored(name: str, rules: list[tuple[str, GitIgnoreSpec]]) -> bool:
    verdicts = (spec.check_file(prefix + name).include for prefix, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _inherited(root: Path) -> _Rules:
    """The rules of the repository around `root`, unless they ignore all of it."""
    top = next(
        (folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), None
    )
    if top is None:
        return []
    above = [folder for folder in reversed(root.parents) if folder.is_relative_to(top)]
    rules = _read(top, ".git/info/exclude") + [r for f in above for r in _read(f, ".gitignore")]
    return [(b, spec) for b, spec in rules if b == root or not spec.match_file(_prefix(root, b))]


def _prefix(folder: Path, base: Path) -> str:
    return "".join(f"{part}/" for part in folder.relative_to(base).parts)


def _read(folder: Path, name: str) -> _Rules:
    if not os.path.isfile(folder / name):
        return []
    lines = (folder / name).read_text("utf-8-sig", "replace").splitlines()
    try:
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    except ValueError as error:
        raise OSError(0, str(error), str(folder / name)) from None
