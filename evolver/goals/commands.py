"""Hints, pins, bans and stop: taken from the inbox at a commit, and journalled there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from archive.events import Note
from archive.journal import Journal
from evolver.engine.interfaces import Directive
from evolver.engine.services import Connected
from evolver.engine.slot import Slot
from evolver.engine.view import RunView
from evolver.goals.inbox import KINDS, messages


class UserCommands(Connected):
    async def steer(self, slot: Slot) -> Directive | None:
        journal, view = self.services.journal, slot.view
        if not journal.database.query("SELECT 1 FROM inbox LIMIT 1"):
            return None
        orders = slot.decide("orders", lambda: _waiting(journal, view))
        if not orders:
            return None
        notes = tuple(
            Note(
                topic="order",
                name=name,
                data={"kind": kind, "value": value, "proposal": slot.number},
            )
            for name, kind, value in orders
        )
        return replace(carried_out(view, [(kind, value) for _, kind, value in orders]), notes=notes)


def banned_by_now(journal: Journal, view: RunView) -> frozenset[str]:
    """With the orders that came after the last commit."""
    orders = [(kind, value) for _, kind, value in _waiting(journal, view)]
    return carried_out(view, orders).banned or frozenset()


def _waiting(journal: Journal, view: RunView) -> list[list[str]]:
    taken = {note.name for note in view.notes if note.topic == "order"}
    return [
        [str(number), message["kind"], message["value"]]
        for number, message in messages(journal).items()
        if message["kind"] in KINDS and str(number) not in taken
    ]


def carried_out(view: RunView, orders: Sequence[tuple[str, str]]) -> Directive:
    hints, pinned, banned, stop = view.hints, view.pinned, view.banned, None
    for kind, value in orders:
        match kind:
            case "hint":
                hints = tuple(dict.fromkeys((*hints, value)))
            case "pin":
                pinned, banned = pinned | {value}, banned - {value}
            case "ban":
                pinned, banned = pinned - {value}, banned | {value}
            case "unpin":
                pinned -= {value}
            case "unban":
                banned -= {value}
            case "stop":
                stop = "user"
    provisional = view.provisional - {value for kind, value in orders if kind == "pin"}
    return Directive(hints=hints, pinned=pinned, provisional=provisional, banned=banned, stop=stop)
