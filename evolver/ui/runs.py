"""The runs under a folder, and how each one stands."""

from __future__ import annotations

import os
from pathlib import Path

from archive.database import FILE_NAME
from archive.errors import ArchiveError, NotFound
from evolver.inspection.run import Run, open_run
from evolver.inspection.scores import Row
from evolver.report.overview import headline
from evolver.text.terminal import one_line, safe
from evolver.ui.steering import status


def folders(root: Path) -> dict[str, Path]:
    """`root` itself or its subfolders, by name. A link could lead outside, so none is followed."""
    root = root.resolve()
    found = [root] if _is_run(root) else filter(_is_run, sorted(root.glob("*")))
    return {safe(folder.name): folder for folder in found}


def find(root: Path, name: str | None) -> Path:
    """A name is only ever looked up, never joined to a path. A lone run needs none."""
    known = folders(root)
    if name is None and len(known) == 1:
        return known.popitem()[1]
    if name not in known:
        raise NotFound(f"no run here is named {name!r}")
    return known[name or ""]


def listing(root: Path) -> list[Row]:
    """Those that run, then the latest to change. One that cannot be read has an `error`."""
    rows = [_row(name, folder) for name, folder in folders(root).items()]
    return sorted(rows, key=lambda row: (row.get("running", False), row["changed"]), reverse=True)


def _is_run(folder: Path) -> bool:
    database = folder / FILE_NAME
    return os.path.isfile(database) and not (folder.is_symlink() or database.is_symlink())


def _tasks_file(run: Run) -> str:
    return safe(Path(str(run.history.journal.settings.get("tasks") or "")).name)


def _row(name: str, folder: Path) -> Row:
    row = {"name": name, "changed": (folder / FILE_NAME).stat().st_mtime}
    try:
        with open_run(folder) as run:
            now = status(folder)
            state = {
                "running": now["running"],
                "state": now["state"],
                "review": bool(now["review"]),
            }
            return headline(run) | row | state | {"tasks_file": _tasks_file(run)}
    except ArchiveError as error:
        return row | {"error": one_line(error)}
