"""A person's side of a run. All that is written is a message in the run's inbox."""

from __future__ import annotations

from pathlib import Path

from archive.events import Note
from archive.hashing import short
from archive.journal import Journal
from archive.lock import is_running
from evolver.goals import inbox
from evolver.inspection.scores import Row
from evolver.text.terminal import safe


def status(folder: Path) -> Row:
    running, review = is_running(folder), inbox.pending(folder)
    with Journal.reader(folder) as journal:
        steering = _steering(journal)
    shown = review and {
        "id": review.id,
        "stage": review.stage,
        "summary": safe(review.summary),
        "text": safe(review.text),
    }
    return {"running": running, "review": shown, "steering": steering}


def send(folder: Path, kind: str, value: str) -> Row:
    return {"sent": kind, "value": inbox.send(folder, kind, value)}


def answer(folder: Path, id: str, decision: str, text: str) -> Row:
    inbox.answer(folder, id, decision, text)
    return {"sent": decision}


def _steering(journal: Journal) -> Row:
    """What a person has asked for, and which of it the engine has yet to read.

    From the inbox alone, so the finalists that exploration pins are not shown as theirs.
    """
    orders = {str(n): m for n, m in inbox.messages(journal).items() if m["kind"] in inbox.KINDS}
    notes = journal.events(Note) if orders else []
    read = {note.name for note in notes if note.topic == "order"}
    hints: dict[str, None] = {}
    marks: dict[str, str] = {}  # a pin lifts a ban, and a ban a pin
    for order in orders.values():
        kind, value = order["kind"], order["value"]
        if kind == "hint":
            hints[safe(value)] = None
        elif kind in ("pin", "ban"):
            marks[value] = kind
        elif marks.get(value) == kind.removeprefix("un"):
            del marks[value]
    return {
        "hints": list(hints),
        "pinned": [short(sha) for sha, mark in marks.items() if mark == "pin"],
        "banned": [short(sha) for sha, mark in marks.items() if mark == "ban"],
        "unread": [order["kind"] for number, order in orders.items() if number not in read],
    }
