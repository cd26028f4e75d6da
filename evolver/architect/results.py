"""What came of a proposal, as it stood when it was committed."""

from __future__ import annotations

from archive.events import Proposal, Standing
from evolver.engine.view import RunView


def standing_of(proposal: Proposal) -> Standing | None:
    """None where it made no new candidate."""
    return proposal.standing if proposal.fate == "accepted" else None


def passed(proposal: Proposal) -> Standing | None:
    """The standing of a child that passed its whole evaluation and is not suspect."""
    own = standing_of(proposal)
    fit = own and own.won and own.exact and own.score is not None and not proposal.flags
    return own if fit else None


def lead(view: RunView, proposal: Proposal) -> float | None:
    """Over its rival, or else its parent; None where one has no score. It may be an estimate."""
    own = standing_of(proposal)
    if own is None or own.score is None or not proposal.parents:
        return None
    if own.gain is not None:
        return own.gain
    before = view.standings[proposal.parents[0]].score
    return None if before is None else own.score - before


def gain(view: RunView, proposal: Proposal) -> float:
    """The lead of a child that passed; otherwise 0."""
    return max(0.0, lead(view, proposal) or 0.0) if passed(proposal) else 0.0
