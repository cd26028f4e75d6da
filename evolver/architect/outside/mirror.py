"""The dossier on disk, in a temporary folder apart from the run and from the tasks' file."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from evolver.architect.files import Files

# The most trials that one update reads. A run that is taken up late gets the traces of its older
# candidates over the next updates.
_TRIALS = 1500


class Mirror:
    """An update writes only what has changed. The folder is removed when the process ends."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="evolver-")
        self.folder = Path(self._scratch.name, "dossier")
        self._written: dict[str, object] = {}

    def update(self, files: Files) -> None:
        if not self.folder.is_dir():  # at first, or after the system has tidied up
            self._written.clear()
        trials = 0
        for name, part in files.parts.items():
            if name in self._written and self._written[name] == part.version:
                continue
            if part.trials and trials >= _TRIALS:
                continue
            trials += part.trials
            if name.endswith("/") and name in self._written:
                shutil.rmtree(self.folder / name, ignore_errors=True)
            for path, text in part.make().items():
                _write(self.folder / (name + path), text, shared=name != "parent/")
            self._written[name] = part.version

    def copy_to(self, folder: Path) -> None:
        """As it is now: an update replaces files, and changes none."""
        shutil.copytree(self.folder, folder, copy_function=_link)


def _write(path: Path, text: str, *, shared: bool) -> None:
    """A `shared` file is read-only, as it has links in several folders. Copies inherit that."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o444 if shared else 0o644), "wb") as file:
        file.write(text.encode(errors="replace"))


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # the file system has no hard links
        shutil.copy(source, target)
