"""`evolver examples`: the files that the manual uses, for someone who has no clone."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Annotated

import typer

from evolver.cli.output import say
from evolver.errors import BadInput

_PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package (see pyproject.toml), and a clone beside it.
_HOME = _PACKAGE if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent


def examples(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write them.")] = Path(),
) -> None:
    """Write examples/, which the manual uses, and skills/, for a coding agent. Never overwrites.

    Example:
      evolver examples
    """
    for name in ("examples", "skills"):
        source, target = _HOME / name, folder.expanduser() / name
        files = [
            path.relative_to(source)
            for path in source.rglob("*")
            if path.is_file() and path.suffix != ".pyc"
        ]
        missing = [file for file in files if not (target / file).exists()]
        try:
            for file in missing:
                (target / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / file, target / file)
        except OSError as error:
            raise BadInput(f"cannot write {error.filename or target}: {error.strerror}") from None
        kept = ", and kept the files that were there" if len(missing) < len(files) else ""
        say(f"Wrote {target}/{kept}." if missing else f"{target}/ is there already.")
