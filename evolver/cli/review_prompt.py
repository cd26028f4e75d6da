"""A review on a terminal: the prompt that `evolver review` and a waiting run both show."""

from __future__ import annotations

import os
import select
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from evolver.cli.output import say
from evolver.errors import BadInput

if TYPE_CHECKING:
    from evolver.goals.inbox import Review

_POLL_SECONDS = 0.3
_FILE_BYTES = 200_000
_CHOICES = "[a]pprove, [e]dit, [r]eject REASON, [h]int TEXT, [s]top: "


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
    say(f"\n{page(waiting)}\n", err=True)
    draft = waiting.draft or waiting.text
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
        return read_edit(path)


def read_edit(path: Path) -> str:
    from evolver.text.files import read_text

    return read_text(path, limit=_FILE_BYTES)


def page(waiting: Review) -> str:
    return (
        f"Review {waiting.id}\n{waiting.summary}\n\nThe {waiting.stage}:\n{waiting.text.rstrip()}"
    )
