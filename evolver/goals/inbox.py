"""How a person reaches a run from another process. Only the journal's inbox is written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from archive.errors import NotFound
from archive.events import Leg, Proposal
from archive.hashing import short
from archive.history import History
from archive.inbox import is_over, limits, post
from archive.inbox import messages as messages
from archive.journal import Journal
from evolver.engine.final import picked_winner
from evolver.engine.progress import Notice
from evolver.errors import BadInput
from evolver.text.strings import encodable

Stage = Literal["analysis", "plan", "scorer"]

DECISIONS = ("approve", "edit", "reject")
KINDS = ("hint", "pin", "unpin", "ban", "unban", "stop")
OPEN_REVIEW = "open review"  # the name under which the run keeps it

_HINT_CHARS = 2000
_TEXT_CHARS = 50_000


@dataclass(frozen=True, kw_only=True)
class Review:
    id: str
    stage: Stage
    summary: str
    text: str  # what an edit replaces: YAML, or the scorer's Python
    commit: int  # the proposal at which the run waits
    metrics: Sequence[str] = ()  # that a plan may name
    draft: str = ""  # the person's own edit, where the run refused it


@dataclass(frozen=True)
class Asked(Notice):
    """Tells the run's observer that a review has opened."""

    review: Review


def pending(folder: Path) -> Review | None:
    """The review that waits for an answer, whether or not the run's process is alive."""
    with Journal.reader(folder) as journal:
        return open_review(journal)


def answer(folder: Path, review_id: str, decision: str, text: str | None = None) -> None:
    """`text` is the edited text, or the reason for a rejection. Raises `BadInput` with the cause.

    An edited scorer is validated here and probed by the run, which asks again if it fails.
    """
    if decision not in DECISIONS:
        raise BadInput(f"a decision is one of {', '.join(DECISIONS)}, not {decision!r:.40}")
    with Journal.visitor(folder) as journal:
        review = _named(journal, review_id)
        kept = "" if decision == "approve" else _bounded(text or "", _TEXT_CHARS)
        if decision == "edit":
            _check_edit(review, kept)
        with journal.database.transaction():
            _named(journal, review_id)  # someone else may have been quicker
            post(journal, kind="answer", review=review_id, decision=decision, text=kept)


def send(folder: Path, kind: str, value: str = "") -> str:
    """Steer the run from its next commit on, and return the value as it was understood.

    `value` is a hint's text, or a candidate: `best`, `seed` or the start of a hash.
    """
    if kind not in KINDS:
        raise BadInput(f"an order is one of {', '.join(KINDS)}, not {kind!r:.40}")
    with Journal.visitor(folder) as journal:
        if kind == "hint":
            value = _bounded((value or "").strip(), _HINT_CHARS)
            if not value:
                raise BadInput("the hint is empty")
        elif kind == "stop":
            value = ""
            if is_over(journal):
                raise BadInput(f"the run in {folder} has ended already")
        else:
            try:
                value = History(journal).find(value or "").sha
            except NotFound as error:
                raise BadInput(str(error)) from None
        with journal.database.transaction():  # the run picks its winner in one, too
            if kind == "ban" and value == _being_tested(journal):
                raise BadInput(
                    f"it is too late to ban {short(value)}: it has won, and its test is under way. "
                    "Ban it once the run has ended, and resume with higher limits"
                )
            post(journal, kind=kind, value=value, leg=limits(journal))
    return value


def objectives(history: History) -> list[dict[str, Any]]:
    """Every version, oldest first, as JSON data.

    Each has `version`, `proposal`, `generation`, `reason`, `scorer` (its source), `reviews` and the
    fields of a plan: `strategy`, `description`, `measures`, `weights`, `constraints`, `targets`.
    """
    return [dict(note.data) for note in history.objectives]


def shown_name(review_id: str) -> str:
    """The decision that holds the text which that review asked about."""
    return f"review/{review_id}/text"


def reply_to(journal: Journal, review_id: str) -> tuple[str, str] | None:
    """The decision and its text. A stop ends a review too."""
    for message in messages(journal).values():
        if message["kind"] == "stop":
            return "stop", ""
        if message.get("review") == review_id:
            return message["decision"], message["text"]
    return None


def _being_tested(journal: Journal) -> str | None:
    return None if is_over(journal) else picked_winner(journal, journal.count(Leg) - 1)


def open_review(journal: Journal) -> Review | None:
    stored = journal.decision(OPEN_REVIEW)
    if not stored or stored["commit"] < journal.count(Proposal) or is_over(journal):
        return None
    return None if reply_to(journal, stored["id"]) else Review(**stored)


def _named(journal: Journal, review_id: str) -> Review:
    review = open_review(journal)
    if review is None or review.id != review_id:
        now = f"the run now waits at {review.id}" if review else "no review is waiting"
        raise BadInput(f"review {review_id!r:.40} is not open: {now}")
    return review


def _check_edit(review: Review, text: str) -> None:
    from evolver.goals.documents import Analysis, GoalPlan
    from loaders import scorer

    if review.stage == "analysis":
        Analysis.read(text)
    elif review.stage == "plan":
        GoalPlan.read(text).checked(review.metrics)
    elif rejection := scorer.validate(text).rejection:
        raise BadInput(f"the scorer is refused: {rejection}")


def _bounded(text: str, limit: int) -> str:
    if len(text) > limit:
        raise BadInput(f"the text has {len(text):,} characters; the limit is {limit:,}")
    return encodable(text)
