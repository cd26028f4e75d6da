"""How `ask` and `tell` reach a run from another process: through its journal."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from archive import inbox
from archive.errors import ArchiveError
from archive.events import Note, Proposal, Started
from archive.journal import Journal
from archive.lock import is_running
from evolver.architect.outside.child import read_child
from evolver.errors import BadInput, EvolverError
from evolver.settings.models import EXTERNAL
from evolver.text.forms import form_of
from evolver.text.strings import encodable

T = TypeVar("T")

CHILD = "child"  # a kind of message in the inbox
QUESTION = "open question"  # the decision that holds what the run waits for
CLAIMS = "told children"  # the decision that gives each such message its proposal's number
RECEIPT = "told"  # the topic of the note that says what became of one
POLL_SECONDS = 0.1

_INTENT_CHARS = 2000
_START_SECONDS = 20  # that a run may take to get going, where `ask` follows it at once


@dataclass(frozen=True, kw_only=True)
class Question:
    proposal: int
    brief: str
    parent: str
    dossier: str


def ask(folder: Path) -> Question | None:
    """Wait until the run wants a child. None once it has ended."""
    _await_start(folder)
    with Journal.reader(folder) as journal:
        if journal.settings.get("architect_model") != EXTERNAL:
            raise BadInput(
                f"the run in {folder} asks for no children, since it was not started with "
                f"--architect-model {EXTERNAL}; `evolver tell` can still hand one in"
            )
        return _wait(folder, journal, lambda: open_question(journal))


def tell(folder: Path, path: Path, intent: str) -> dict[str, Any]:
    """Hand in the child at `path`, and wait for what becomes of it."""
    if not 0 < len(intent := encodable(intent.strip())) <= _INTENT_CHARS:
        raise BadInput(f"--intent must have between 1 and {_INTENT_CHARS:,} characters")
    with Journal.visitor(folder) as journal:
        if inbox.is_over(journal):
            raise BadInput(f"the run in {folder} has ended, so it takes no more children")
        _require_running(folder)
        parent = _wait(folder, journal, lambda: _parent(journal))
        receipt = None
        if parent:
            form = form_of(journal.events(Started)[0].suffix)
            source = read_child(form, path, journal.database.text(parent))
            sha = journal.database.put_text(source)
            name = str(inbox.post(journal, kind=CHILD, source=sha, parent=parent, intent=intent))
            receipt = _wait(folder, journal, lambda: _receipt(journal, name))
    if receipt is None:
        raise EvolverError(
            "the search ended before this child had its turn; it is the first to be judged if you "
            f"go on with: {shlex.join(['evolver', 'resume', str(folder)])} and wider limits"
        )
    return receipt


def unclaimed(journal: Journal) -> list[int]:
    """The ids of the children that no proposal has taken yet."""
    claims = journal.decision(CLAIMS) or {}
    told = (n for n, message in inbox.messages(journal).items() if message["kind"] == CHILD)
    return [number for number in told if str(number) not in claims]


def open_question(journal: Journal) -> Question | None:
    stored = journal.decision(QUESTION)
    if not stored or stored["proposal"] != journal.count(Proposal):
        return None
    answered = unclaimed(journal) or stored["proposal"] in (journal.decision(CLAIMS) or {}).values()
    if answered or inbox.stop_is_sent(journal) or not Path(stored["dossier"]).is_dir():
        return None
    return Question(**stored)


def _parent(journal: Journal) -> str | None:
    """The one that was asked about, or else the champion."""
    if question := open_question(journal):
        return question.parent
    return next((made.champion for made in journal.events(Proposal)[-1:]), None)


def _receipt(journal: Journal, name: str) -> dict[str, Any] | None:
    notes = (note for note in journal.events(Note) if (note.topic, note.name) == (RECEIPT, name))
    return next((note.data for note in notes), None)


def _wait(folder: Path, journal: Journal, look: Callable[[], T | None]) -> T | None:
    """None if the run ends first."""
    while True:
        # In this order, since the run may do its last work and end between any two of these.
        alive, over, found = is_running(folder), inbox.is_over(journal), look()
        if found is not None and (alive or over):
            return found
        if not alive:
            if over:
                return None
            _require_running(folder)
        time.sleep(POLL_SECONDS)


def _await_start(folder: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline and not _has_started(folder):
        time.sleep(POLL_SECONDS)


def _has_started(folder: Path) -> bool:
    try:
        with Journal.reader(folder) as journal:
            return inbox.is_over(journal) or (is_running(folder) and journal.count(Started) > 0)
    except ArchiveError:
        return False


def _require_running(folder: Path) -> None:
    if not is_running(folder):
        command = shlex.join(["evolver", "resume", str(folder)])
        raise EvolverError(f"the run in {folder} is not going; start it again with: {command} &")
