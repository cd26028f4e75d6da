"""What a run's process is doing, or how it left off. Unlike an event, it depends on timing."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from archive.journal import Journal
from archive.lock import is_running
from archive.usage import Usage, total

BEGAN = "began"  # the decision that holds when the run was started, in Unix seconds
_NAME = "activity"


@dataclass(frozen=True, kw_only=True)
class Activity:
    """A pass keeps it current, and takes it away with the verdict. A killed one leaves its last."""

    phase: str
    lost: Usage = field(default_factory=Usage)  # of the reservations; the others are in flight
    outage: str = ""  # the provider that it waits for, and why
    ending: Literal["", "interrupted", "failed"] = ""
    cause: str = ""  # of a failure
    resumable: bool = True
    closed: bool = False  # it has ended, and no reply is awaited any more


class Spending(NamedTuple):
    spent: Usage  # all that is charged, which leaves out the calls in flight
    lost: Usage  # the part of that for calls never answered, at the most that they could cost


def activity_of(journal: Journal) -> Activity | None:
    stored = journal.decision(_NAME)
    return Activity(**stored | {"lost": Usage(*stored["lost"])}) if stored else None


def set_activity(journal: Journal, activity: Activity | None) -> None:
    journal.set_decision(_NAME, activity and vars(activity))


def is_alive(journal: Journal, activity: Activity | None) -> bool:
    """Whether a process holds the run, and has not said that it is done with it."""
    folder = journal.database.folder
    return bool(folder and is_running(folder)) and not (activity and activity.closed)


def spending(journal: Journal) -> Spending:
    activity = activity_of(journal)
    going = activity and is_alive(journal, activity)
    lost = activity.lost if activity and going else journal.calls.unsettled()
    return Spending(total([lost, *journal.calls.totals().values()]), lost)
