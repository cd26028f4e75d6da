"""`evolver review`, and the prompt that a run shows on its own terminal."""

from __future__ import annotations

import os
import select
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evolver.cli.options import Json, RunFolder
from evolver.cli.output import say, say_json
from evolver.errors import BadInput

if TYPE_CHECKING:
    from evolver.goals.inbox import Review

_POLL_SECONDS = 0.3
_FILE_BYTES = 200_000
_CHOICES = "[a]pprove, [e]dit, [r]eject REASON, [h]int TEXT, [s]top: "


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
        inbox.answer(folder, review_id or waiting.id, decisions[0], _read(edit) if edit else reject)
        say(f"Sent: {decisions[0]} the {waiting.stage}", err=as_json)
    if stop:
        inbox.send(folder, "stop")
        say("Sent: stop", err=as_json)

    if as_json:
        say_json(_status(folder))
    elif orders or decisions or stop:
        _say_what_follows(folder)
    elif waiting and text:
        say(waiting.text.removesuffix("\n"))
    elif waiting and has_terminal():
        converse(folder, waiting)
        _say_what_follows(folder)
    else:
        _show(folder, waiting)


def has_terminal() -> bool:
    """In the background, reading it would suspend the run."""
    try:
        return sys.stderr.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (OSError, ValueError, AttributeError):
        return False


def converse(folder: Path, waiting: Review) -> None:
    """Ask on the terminal until the review is answered, here or elsewhere, or input ends."""
    import termios

    from evolver.goals import inbox

    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed earlier is no answer to this
    say(f"\n{_page(waiting)}\n", err=True)
    draft = waiting.text
    while (line := _prompt(folder, waiting)) is not None:
        word, _, rest = line.strip().partition(" ")
        try:
            match word.lower():
                case "a" | "approve":
                    inbox.answer(folder, waiting.id, "approve")
                case "e" | "edit":
                    draft = _edited(draft, ".py" if waiting.stage == "scorer" else ".yaml")
                    if draft != waiting.text:
                        inbox.answer(folder, waiting.id, "edit", draft)
                case "r" | "reject":
                    inbox.answer(folder, waiting.id, "reject", rest)
                case "h" | "hint":
                    inbox.send(folder, "hint", rest)
                case "s" | "stop":
                    inbox.send(folder, "stop")
        except BadInput as error:
            say(f"Refused: {error}", err=True, colour="red")


def _prompt(folder: Path, waiting: Review) -> str | None:
    from evolver.goals import inbox

    shown = False
    while (now := inbox.pending(folder)) and now.id == waiting.id:
        if not shown:
            shown = True
            print(_CHOICES, end="", file=sys.stderr, flush=True)
        if select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            # Not through sys.stdin, whose lock a daemon thread must not hold as the process ends.
            if line := os.read(sys.stdin.fileno(), 4096):
                return line.decode(errors="replace")
            break
    if shown:
        say(err=True)
    return None


def _edited(text: str, suffix: str) -> str:
    import subprocess
    import tempfile

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="evolver-review-") as scratch:
        path = Path(scratch, f"review{suffix}")
        path.write_text(text, encoding="utf-8", errors="replace")
        try:
            # Our stdout may be a pipe that waits for JSON.
            subprocess.run([*shlex.split(editor), path], stdout=sys.stderr, check=True)
        except (OSError, ValueError, subprocess.CalledProcessError):
            raise BadInput(f"the editor {editor!r} failed: set EDITOR to another") from None
        return _read(path)


def _read(path: Path) -> str:
    from evolver.textfile import read_text

    return read_text(path, limit=_FILE_BYTES)


def _page(waiting: Review) -> str:
    return (
        f"Review {waiting.id}\n{waiting.summary}\n\nThe {waiting.stage}:\n{waiting.text.rstrip()}"
    )


def _show(folder: Path, waiting: Review | None) -> None:
    from archive.history import History
    from archive.journal import Journal
    from evolver.goals import inbox, outcome
    from evolver.terminal import one_line

    with Journal.reader(folder) as journal:
        history = History(journal)
        so_far = map(outcome.objective_line, inbox.objectives(history))
        for line in outcome.closing_lines(history) or so_far:
            say(one_line(line))
    if waiting:
        command = shlex.join(["evolver", "review", str(folder)])
        say(f"{_page(waiting)}\n\nAnswer with: {command} --approve | --edit FILE | --reject REASON")
    else:
        say("No review is waiting.")


def _status(folder: Path) -> dict[str, object]:
    from archive.history import History
    from archive.journal import Journal
    from evolver.goals import inbox, outcome

    waiting = inbox.pending(folder)
    with Journal.reader(folder) as journal:
        history = History(journal)
        return {
            "review": asdict(waiting) if waiting else None,
            "objectives": inbox.objectives(history),
            "outcome": outcome.outcome(history),
        }


def _say_what_follows(folder: Path) -> None:
    command = shlex.join(["evolver", "resume", str(folder)])
    say(f"If the run is not going, go on with: {command}")
