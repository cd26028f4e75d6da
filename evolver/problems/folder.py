"""What every kind of problem does with a user's folder: read it, choose its files, export it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from archive.database import FILE_NAME
from archive.export import write_file
from evolver.errors import BadInput, EvolverError, SeedRejected
from evolver.models.routes import Redactor
from evolver.settings.groups import Settings
from evolver.text.forms import patch
from evolver.trials.problem import Inputs
from loaders import bundle
from loaders.folders import rules
from loaders.folders.contract import FolderContract
from loaders.folders.copies import Copy
from loaders.folders.snapshot import Snapshot, TooLarge, hash_of, read_entry
from loaders.folders.workspace import Workspace
from loaders.programs.regions import START
from sandbox.grants import Grants

BEST = "best"


@dataclass(frozen=True)
class Opened:
    parts: dict[str, Any]  # the fields of a `FolderContract`
    warnings: list[str]


def grants_of(settings: Settings, saved: Inputs | None = None) -> Grants:
    program = settings.program
    paths = [os.path.realpath(os.path.expanduser(path)) for path in program.allow_read]
    if not saved:  # a stored run may be looked into on another machine
        for path in (path for path in paths if not os.path.exists(path)):
            raise BadInput(f"--allow-read: there is no {path}")
        for name in (name for name in program.allow_env if name not in os.environ):
            what = "a name, and no value" if "=" in name else f"a variable that is set, not {name}"
            raise BadInput(f"--allow-env takes {what}")
    read, env = tuple(sorted(set(paths))), tuple(sorted(set(program.allow_env)))
    return Grants(read, env, program.allow_gpu)


def private_paths(settings: Settings, *more: str | None) -> tuple[Path, ...]:
    """What no child may read, wherever it lies."""
    names = (*more, settings.program.program_config, settings.run.run_dir)
    return tuple(Path(name).expanduser().resolve() for name in names if name)


def open_folder(
    settings: Settings,
    saved: Inputs | None,
    command: str,
    seconds: float,
    hidden: Sequence[str | None] = (),
    likely: Callable[[Snapshot], Collection[str]] | None = None,
) -> Opened:
    """`--initial` is a folder, or the one file that evolves in its folder.

    No candidate can read the files in `hidden`, such as the tasks. `likely` is for a command that
    answers and judges nothing: it names the files that evolve where the user has named none.
    """
    start = Path(settings.run.initial or ".").expanduser().resolve()
    if not saved and not start.exists():
        raise BadInput(f"there is no file or folder {settings.run.initial}")
    is_folder = saved.suffix == bundle.SUFFIX if saved and saved.stored else start.is_dir()
    root, only = (start, None) if is_folder else (start.parent, start.name)
    if only and settings.program.files:
        raise BadInput(f"--files chooses among a folder's files, and {start} is a file")
    private = private_paths(settings, *hidden)
    grants, globs = grants_of(settings, saved), tuple(within(root, settings.program.files))
    snapshot = _snapshot(root, private, grants, settings)
    warnings: list[str] = []
    if saved and saved.stored:
        evolving = {only: saved.seed} if only else bundle.unpack(saved.seed)
        snapshot, warnings = _as_it_was(
            snapshot, saved, evolving, globs, None if likely else command
        )
    seed = saved.seed if saved else _seed(snapshot, globs, only, likely)
    workspace = Workspace(
        snapshot=snapshot,
        command=command,
        grants=grants,
        hidden=private,
        seconds=seconds,
        memory_mb=settings.sandbox.memory_mb,
    )
    files = {only: seed} if only else bundle.unpack(seed)
    if globs and not likely and (judges := [path for path in workspace.judges if path in files]):
        warnings.append(
            f"--files lets children change {', '.join(judges[:3])}. If that is what judges them, "
            f"freeze it with --files '!{judges[0]}'"
        )
    unset = (name for name in grants.env if name not in os.environ)
    warnings += (f"the run began with the variable {name}, which is not set now" for name in unset)
    for path in private:
        if any(path.is_relative_to(granted) for granted in grants.read):
            warnings.append(f"--allow-read lets candidates read {path}, and what is held out there")
    return Opened({"workspace": workspace, "seed": seed, "globs": globs, "only": only}, warnings)


class FolderExport:
    """Writes a candidate as the whole folder, and as a patch to the user's."""

    def __init__(self, contract: FolderContract) -> None:
        self._contract = contract
        self._copies: dict[Path, Copy] = {}

    def __call__(self, place: Path, source: str) -> None:
        contract = self._contract
        try:
            place.mkdir(exist_ok=True)
            copy = self._copies.setdefault(place, Copy(place))
            # What an earlier champion added goes, and what the user has put there stays.
            copy.hold(contract.whole(source), partial(rules.matches, contract.globs))
        except OSError as error:
            raise EvolverError(f"cannot write {error.filename}: {error.strerror}") from error
        changes = patch(contract.files(contract.seed), contract.files(source))
        write_file(place.with_suffix(".patch"), changes)


def within(root: Path, globs: Sequence[str]) -> list[str]:
    """Relative to the folder, also where the user spelt them from the launch folder."""
    found = []
    for glob in globs:
        sign, path = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
        top, whole = path.partition("/")[0], Path(os.path.realpath(path))
        is_own = top not in ("", "..") and (not os.path.exists(top) or (root / top).exists())
        if not is_own and whole.is_relative_to(root):
            path = whole.relative_to(root).as_posix()
        found.append(sign + path)
    return found


def _snapshot(root: Path, private: Sequence[Path], grants: Grants, settings: Settings) -> Snapshot:
    if (root / FILE_NAME).exists() or root in private:
        raise BadInput(f"{root} is to evolve, so it cannot hold a run as well")
    if not root.is_dir():
        return Snapshot(root, {})
    granted, redact = [Path(path) for path in grants.read], Redactor(settings.models).text
    try:
        return Snapshot.of(root, hidden=private, granted=granted, redact=redact)
    except TooLarge as error:
        raise BadInput(
            f"{error}: list what is not needed in .gitignore, and name data with --allow-read"
        ) from None
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from None


def _seed(
    snapshot: Snapshot,
    globs: tuple[str, ...],
    only: str | None,
    likely: Callable[[Snapshot], Collection[str]] | None,
) -> str:
    try:
        for glob in (glob for glob in globs if not glob.startswith("!")):
            if not any(rules.matches((glob,), path) for path in snapshot.entries):
                raise ValueError(f"--files {glob} matches no file that git would track there")
        files = rules.chosen(snapshot, globs, only)
        if likely and not (files or globs or only):
            names = (re.sub(r"[][*?!\\]", r"\\\g<0>", path) for path in likely(snapshot))
            files = rules.chosen(snapshot, tuple(names))
        if not files and (globs or only):
            raise ValueError(f"{only or '--files'} names no text that git would track there")
        if not files:
            raise ValueError(f"no file has an {START} comment; add one, or give --files GLOB")
        seed = files[only] if only else bundle.pack(files)
    except ValueError as error:
        raise BadInput(f"{snapshot.origin}: {error}") from None
    if (size := len(seed)) > rules.MAX_CHARACTERS:
        raise SeedRejected(
            f"the files to evolve have {size:,} characters, and the limit is "
            f"{rules.MAX_CHARACTERS:,}: choose fewer with --files"
        )
    return seed


def _as_it_was(
    now: Snapshot,
    saved: Inputs,
    evolving: Collection[str],
    globs: tuple[str, ...],
    command: str | None,
) -> tuple[Snapshot, list[str]]:
    """A project moves on, and `best/` has each frozen file as the run first saw it.

    Only a change to what judges candidates is meant for the run, which then scores them again.
    """
    frozen, kept = saved.contract["frozen"], (saved.folder or Path()).resolve() / BEST
    changed = [path for path, wanted in frozen.items() if now.hashes.get(path) != wanted]
    copies = {path: entry for path in (*evolving, *changed) if (entry := read_entry(kept, path))}
    lost = [p for p in changed if p not in copies or hash_of(copies[p]) != frozen[p]]
    if lost and not now.entries:
        raise BadInput(f"{now.origin} is gone, and {kept} no longer has its {lost[0]}")
    judges = Workspace(snapshot=now, command=command).judges if command else ()
    added = [p for p in judges if not (p in frozen or p in evolving or rules.matches(globs, p))]
    if lost or added or set(changed) & set(judges):
        return now, []
    entries = {p: now.entries[p] for p in (*frozen, *evolving) if p in now.entries} | copies
    borrowed = tuple(path for path in now.borrowed if path not in entries)
    more = f" and {len(changed) - 1:,} more" * (len(changed) > 1)
    warnings = [f"{p}{more} changed meanwhile; the run goes on with its copy" for p in changed[:1]]
    return replace(now, entries=entries, borrowed=borrowed), warnings
