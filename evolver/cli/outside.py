"""`evolver ask` and `evolver tell`: be the architect of a run, from another process."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from evolver.cli.options import Json, RunFolder
from evolver.cli.output import say, say_json

_SILENT_SECONDS = 1.0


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

    with _explaining_a_wait(folder, "Waiting until the run wants a child, or has ended."):
        question = exchange.ask(folder)
    if question:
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

    with _explaining_a_wait(folder, "Waiting until the run has judged the child."):
        receipt = exchange.tell(folder, child.expanduser(), intent)
    if as_json:
        say_json(receipt)
    else:
        say(receipt["message"])


@contextmanager
def _explaining_a_wait(folder: Path, reason: str) -> Iterator[None]:
    """If the block takes a while, say what it waits for."""
    from archive.lock import is_running

    def explain() -> None:
        absent = f"No run is going in {folder}. Waiting a little, in case one is starting."
        say(reason if is_running(folder) else absent, err=True)

    timer = threading.Timer(_SILENT_SECONDS, explain)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
