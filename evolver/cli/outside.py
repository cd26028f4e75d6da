"""`evolver ask` and `evolver tell`: be the architect of a run, from another process."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from evolver.cli.options import Json, RunFolder
from evolver.cli.output import say, say_json


def ask(folder: RunFolder, as_json: Json = False) -> None:
    """Wait until a run wants its next child, and print the brief. After its end, the verdict.

    The run must have been started with --architect-model external.

    Example:
      evolver ask runs/first
    """
    from archive.history import History
    from archive.journal import Journal
    from evolver.architect.outside import exchange
    from evolver.cli.summary import say_result
    from evolver.inspection.result import result_of

    if not folder.is_dir():
        say(f"There is no {folder}. Waiting a little, in case a run is starting there.", err=True)
    if question := exchange.ask(folder):
        if as_json:
            say_json({"finished": False, **asdict(question)})
        else:
            say(question.brief)
        return
    with Journal.reader(folder) as journal:
        result = result_of(History(journal), folder)
    if as_json:
        nothing = dict.fromkeys(("proposal", "brief", "parent", "dossier"))
        say_json({"finished": True, **nothing, "result": result.to_json()})
    else:
        say("The run has ended, and asks for no more children.")
        say_result(result)


def tell(
    folder: RunFolder,
    child: Annotated[Path, typer.Argument(metavar="FILE_OR_FOLDER", help="The child.")],
    intent: Annotated[str, typer.Option(metavar="TEXT", help="What it changes, and why.")],
    as_json: Json = False,
) -> None:
    """Hand a child to a running search, wait, and say what became of it.

    Example:
      evolver tell runs/first idea.py --intent "Show the worker only the last matching line"
    """
    from evolver.architect.outside import exchange

    receipt = exchange.tell(folder, child.expanduser(), intent)
    if as_json:
        say_json(receipt)
    else:
        say(receipt["message"])
