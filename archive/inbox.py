"""Messages to a run from other processes. It is the one table that they write."""

from __future__ import annotations

import json
from typing import Any

from archive.events import Finished, Leg
from archive.journal import Journal


def post(journal: Journal, **message: object) -> int:
    """Returns its id."""
    return journal.database.insert("INSERT INTO inbox (body) VALUES (?)", (json.dumps(message),))


def messages(journal: Journal) -> dict[int, dict[str, Any]]:
    """By id, oldest first. A stop is meant for the limits under which it was sent."""
    rows = journal.database.query("SELECT id, body FROM inbox ORDER BY id")
    found = {number: json.loads(body) for number, body in rows}
    return {n: m for n, m in found.items() if m["kind"] != "stop" or m["leg"] == limits(journal)}


def stop_is_sent(journal: Journal) -> bool:
    return any(message["kind"] == "stop" for message in messages(journal).values())


def limits(journal: Journal) -> int:
    """Counts the times that the run was given limits."""
    return sum(not leg.continues for leg in journal.events(Leg))


def is_over(journal: Journal) -> bool:
    return any(ending.leg == journal.count(Leg) - 1 for ending in journal.events(Finished))
