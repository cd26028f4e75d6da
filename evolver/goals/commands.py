"""Hints, pins, bans and stop: taken from the inbox at a commit, and journalled there."""

from __future__ import annotations

from archive.events import Note, Proposal
from evolver.engine.interfaces import Directive
from evolver.engine.slot import Slot
from evolver.engine.view import RunView
from evolver.goals.inbox import KINDS, messages


class UserCommands:
    def stop_reason(self, view: RunView) -> None:
        return None

    async def steer(self, slot: Slot) -> Directive | None:
        journal, view = slot.services.journal, slot.view
        if not journal.database.query("SELECT 1 FROM inbox LIMIT 1"):
            return None
        taken = {note.name for note in view.notes if note.topic == "order"}

        def waiting() -> list[list[str]]:
            if slot.number < journal.count(Proposal):
                return []  # an earlier pass made this commit, and found the inbox empty
            return [
                [str(number), message["kind"], message["value"]]
                for number, message in messages(journal).items()
                if message["kind"] in KINDS and str(number) not in taken
            ]

        orders = slot.decide("orders", waiting)
        return _directive(slot, orders) if orders else None


def _directive(slot: Slot, orders: list[list[str]]) -> Directive:
    view = slot.view
    hints, pinned, banned, stop = view.hints, view.pinned, view.banned, None
    for _, kind, value in orders:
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
    notes = tuple(
        Note(topic="order", name=name, data={"kind": kind, "value": value, "proposal": slot.number})
        for name, kind, value in orders
    )
    return Directive(hints=hints, pinned=pinned, banned=banned, stop=stop, notes=notes)
