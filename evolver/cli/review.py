"""`evolver review`: answer a run's review, or steer it."""

from __future__ import annotations

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evolver.cli.options import Json, RunFolder
from evolver.cli.output import say, say_json
from evolver.cli.review_prompt import converse, has_terminal, page, read_edit
from evolver.errors import BadInput

if TYPE_CHECKING:
    from evolver.goals.inbox import Review


def review(
    folder: RunFolder,
    approve: Annotated[bool, typer.Option("--approve", help="Accept it as it is.")] = False,
    edit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Accept this text in its place.")
    ] = None,
    reject: Annotated[
        str | None, typer.Option(metavar="REASON", help="Keep the objective that is in force.")
    ] = None,
    review_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Answer only if this one waits.")
    ] = None,
    text: Annotated[bool, typer.Option("--text", help="Print only the text, to edit it.")] = False,
    hint: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Tell the architect this.")
    ] = None,
    pin: Annotated[
        list[str] | None, typer.Option(metavar="SHA", help="Keep it, and validate it.")
    ] = None,
    unpin: Annotated[list[str] | None, typer.Option(metavar="SHA", help="Undo --pin.")] = None,
    ban: Annotated[
        list[str] | None, typer.Option(metavar="SHA", help="Never a parent or the winner.")
    ] = None,
    unban: Annotated[list[str] | None, typer.Option(metavar="SHA", help="Undo --ban.")] = None,
    stop: Annotated[bool, typer.Option("--stop", help="End the search, then test.")] = False,
    as_json: Json = False,
) -> None:
    """Answer the review that a run waits at, or steer any run. Alone, it shows what waits.

    Example:
      evolver review runs/first --approve
      evolver review runs/first --hint "Keep the table's header" --ban 3fa9
    """
    from evolver.goals import inbox

    given = {"approve": approve or None, "edit": edit, "reject": reject}
    decisions = [name for name, value in given.items() if value is not None]
    if len(decisions) > 1:
        raise BadInput("give only one of --approve, --edit and --reject")
    waiting = inbox.pending(folder)
    if (decisions or text) and not waiting:
        raise BadInput(f"no review is waiting in {folder}")
    lists = {"hint": hint, "pin": pin, "unpin": unpin, "ban": ban, "unban": unban}
    orders = [(kind, value) for kind, values in lists.items() for value in values or ()]
    for kind, value in orders:
        say(f"Sent: {kind} {inbox.send(folder, kind, value)}", err=as_json)
    if waiting and decisions:
        inbox.answer(
            folder, review_id or waiting.id, decisions[0], read_edit(edit) if edit else reject
        )
        say(f"Sent: {decisions[0]} the {waiting.stage}", err=as_json)
    if stop:
        inbox.send(folder, "stop")
        say("Sent: stop", err=as_json)

    if as_json:
        say_json(_status(folder))
    elif orders or decisions or stop:
        _say_what_follows(folder)
    elif waiting and text:
        say((waiting.draft or waiting.text).removesuffix("\n"))
    elif waiting and has_terminal():
        converse(folder, waiting)
        _say_what_follows(folder)
    else:
        _show(folder, waiting)


def _show(folder: Path, waiting: Review | None) -> None:
    from archive.history import History
    from archive.journal import Journal
    from evolver.goals import inbox, outcome
    from evolver.text.terminal import one_line

    with Journal.reader(folder) as journal:
        history = History(journal)
        so_far = map(outcome.objective_line, inbox.objectives(history))
        for line in outcome.closing_lines(history) or so_far:
            say(one_line(line))
    if waiting:
        command = shlex.join(["evolver", "review", str(folder)])
        say(f"{page(waiting)}\n\nAnswer with: {command} --approve | --edit FILE | --reject REASON")
    else:
        say("No review is waiting.")
    _say_what_follows(folder)


def _status(folder: Path) -> dict[str, object]:
    from archive.history import History
    from archive.journal import Journal
    from evolver.goals import inbox, outcome
    from evolver.inspection.state import state_of

    waiting = inbox.pending(folder)
    with Journal.reader(folder) as journal:
        history = History(journal)
        return {
            "state": asdict(state_of(journal)),
            "review": asdict(waiting) if waiting else None,
            "objectives": inbox.objectives(history),
            "outcome": outcome.outcome(history),
        }


def _say_what_follows(folder: Path) -> None:
    from archive.journal import Journal
    from evolver.inspection.state import state_of

    with Journal.reader(folder) as journal:
        say("\n".join(state_of(journal, folder).lines()))
