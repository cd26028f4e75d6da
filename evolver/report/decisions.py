"""What a person has told the run: hints, pins, bans, stops and answers to reviews."""

from __future__ import annotations

from archive.events import Note
from archive.hashing import short
from archive.journal import Journal
from evolver.goals import inbox
from evolver.inspection.scores import Row
from evolver.text.terminal import safe


def decisions(journal: Journal) -> Row:
    """From the inbox, so the finalists that exploration pins are not shown as a person's.

    `log` has each one, oldest first, with the `proposal` at which the engine read it, if it has.
    """
    sent = inbox.messages(journal)
    notes = journal.events(Note) if sent else []
    read = {note.name: note.data["proposal"] for note in notes if note.topic == "order"}
    log: list[Row] = []
    marks: dict[str, str] = {}  # a pin lifts a ban, and a ban a pin
    for number, message in sent.items():
        kind = message["kind"]
        if kind == "answer":
            log.append(_answer(journal, message))
        elif kind in inbox.KINDS:
            value = safe(message["value"]) if kind == "hint" else short(message["value"])
            log.append({"kind": kind, "value": value, "proposal": read.get(str(number))})
            if kind in ("pin", "ban"):
                marks[value] = kind
            elif marks.get(value) == kind.removeprefix("un"):
                del marks[value]
    return {
        "hints": list(dict.fromkeys(row["value"] for row in log if row["kind"] == "hint")),
        "pinned": [sha for sha, mark in marks.items() if mark == "pin"],
        "banned": [sha for sha, mark in marks.items() if mark == "ban"],
        "unread": [r["kind"] for r in log if r["proposal"] is None and r["kind"] in inbox.KINDS],
        "log": log,
    }


def _answer(journal: Journal, message: Row) -> Row:
    name = message["review"]
    commit, stage, _ = name.split("-")
    return {
        "kind": message["decision"],
        "stage": stage,
        "value": safe(message["text"]),
        "subject": safe(journal.decision(inbox.shown_name(name)) or ""),  # format 1 kept none
        "proposal": int(commit) if journal.decision(f"review/{name}") else None,
    }
