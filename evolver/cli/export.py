"""`evolver export`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from archive.database import FILE_NAME
from evolver.cli.output import say
from evolver.errors import BadInput


def export(
    seed: Annotated[
        str, typer.Argument(metavar="DIR_OR_SEED", help="A run's folder, a file or a baseline.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="What to write.")],
) -> None:
    """Write a legacy protocol as one file that needs only the openai package.

    Example:
      evolver export runs/first -o answer.py
    """
    from archive.export import write_file
    from archive.journal import Journal
    from evolver.serving import export as exporting
    from evolver.serving.answerer import prepare

    if ((folder := Path(seed).expanduser()) / FILE_NAME).is_file():
        with Journal.reader(folder) as journal:
            if (kind := journal.settings.get("kind", "protocol")) != "protocol":
                raise BadInput(
                    f"{seed} evolved a {kind}, whose winner needs nothing of ours as it is"
                )
        seed = str(folder / "best.py")
    if output.resolve() == Path(seed).expanduser().resolve():
        raise BadInput(f"{output} is the protocol itself: choose another name")
    write_file(output, exporting.export(prepare(seed, {}), seed))
    say(f"Wrote {output}. It runs with no sandbox, so read it first. Then:")
    say(f"""  echo '{{"query": "...", "context": "..."}}' | python {shlex.quote(str(output))}""")
