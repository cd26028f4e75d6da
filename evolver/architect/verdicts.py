"""What the evaluation of a child says about the hypothesis behind it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from archive.events import Note, Proposal
from evolver.architect.results import gain, lead, standing_of
from evolver.engine.interfaces import Directive
from evolver.engine.view import RunView

if TYPE_CHECKING:
    from evolver.engine.slot import Slot

HYPOTHESIS = "hypothesis"  # the key in a proposal's notes, and the topic of its verdict


class Verdicts:
    async def steer(self, slot: Slot) -> Directive | None:
        view, latest = slot.view, slot.view.proposals[-1]
        if HYPOTHESIS not in latest.notes:
            return None
        data = {
            "sha": latest.sha,
            "hypothesis": latest.notes[HYPOTHESIS],
            "verdict": _verdict(view, latest),
            "gain": _measured_lead(view, latest),
        }
        return Directive(notes=(Note(topic=HYPOTHESIS, name=str(latest.number), data=data),))


def _measured_lead(view: RunView, proposal: Proposal) -> float | None:
    """A race's own `gain` is an estimate, which is not for showing."""
    own = standing_of(proposal)
    return own.lead if own and own.rival else lead(view, proposal)


def _verdict(view: RunView, proposal: Proposal) -> str:
    """A child that never ran, or that led but did not pass, has settled nothing."""
    if gain(view, proposal) > 0:
        return "confirmed"
    ahead = lead(view, proposal)
    return "refuted" if ahead is not None and ahead <= 0 else "inconclusive"
