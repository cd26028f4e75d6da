"""How a run stands. The terminal, the report and the live page all tell it from here."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path

from archive import inbox
from archive.activity import Activity, activity_of, is_alive
from archive.events import Finished, Started
from archive.history import IMPORTED
from archive.journal import Journal
from evolver.architect.outside.exchange import open_question
from evolver.goals.inbox import open_review

START_AGAIN = "The run has not begun. Correct this, and give the command again."
STOP_IS_SENT = "The proposals under way are finished first; then the run gives its result."

_PHASES = {
    "start": ("starting", "It checks its models and its grader."),
    "search": ("searching", "It proposes candidates, and scores them on the train split."),
    "validation": ("validating", "Picking the champion on the validation split."),
    "test": ("testing", "Running the seed and the champion on the sealed test split."),
}
_LIMITS = ("generations", "budget_tokens", "budget_usd", "budget_seconds", "max_trials")
_STOPS = {
    **{limit: f"at the limit of --{limit.replace('_', '-')}" for limit in _LIMITS},
    "target_score": "on reaching --target-score",
    "plateau": "because the score no longer rose",
    "rejection_streak": "because the architect wrote nothing both valid and new",
    "solved": "because the champion passes every train task",
    "goal_met": "because the goal is met on train",
    "converged": "because it has converged",
    "user": "on request",
}
_AFRESH = "Measuring the seed and the champion afresh."


@dataclass(frozen=True)
class State:
    """`name` is a phase, `waiting for ...` or `stopping` while `alive`, and else the ending."""

    name: str
    why: str = ""
    command: str = ""  # that takes the run on
    alive: bool = False
    steerable: bool = False  # its search has commits to come, at which orders are read

    def lines(self) -> list[str]:
        said = f"State: {self.name}. {self.why}".strip()
        return [said, f"Go on with: {self.command}"] if self.command else [said]


def state_of(journal: Journal, folder: Path | None = None) -> State:
    """`folder` is the name that a command gives the run's folder; by default, its whole path."""
    folder = folder or (journal.database.folder or Path()).absolute()
    activity = activity_of(journal)
    alive = is_alive(journal, activity)
    if alive and activity:
        return _going(journal, activity, folder)
    if inbox.is_over(journal):
        return State("finished", f"The search {stopped(journal.events(Finished)[-1].stop_reason)}.")
    if any(started.mode == IMPORTED for started in journal.events(Started)):
        return State("imported")
    if alive:  # under a release that keeps no activity, or in the moment before its first pulse
        return _going(journal, Activity(phase="search"), folder)
    return _left_off(journal, activity, folder)


def phase_line(phase: str, *, sealed: bool) -> str:
    return _AFRESH if phase == "test" and not sealed else _PHASES[phase][1]


def stopped(reason: str) -> str:
    """A controller of the user's gives a reason in its own words."""
    return f"stopped {_STOPS.get(reason, f'by {reason}')}"


def command_for(verb: str, folder: Path, *more: str) -> str:
    return shlex.join(["evolver", verb, str(folder), *more])


def _going(journal: Journal, activity: Activity, folder: Path) -> State:
    searching = activity.phase in ("start", "search")

    def state(name: str, why: str, verb: str = "") -> State:
        return State(name, why, verb and command_for(verb, folder), True, searching)

    if activity.ending:
        return state("stopping", "It keeps the replies of calls already sent, and then exits.")
    if review := open_review(journal):
        return state("waiting for a review", f"It asks about its {review.stage}.", "review")
    if activity.outage:
        return state("waiting for a provider", f"{activity.outage.rstrip('.')}.")
    if searching and inbox.stop_is_sent(journal):
        return state("stopping", STOP_IS_SENT)
    if searching and (question := open_question(journal)):
        return state("waiting for an agent", f"It asks for child {question.proposal}.", "ask")
    sealed = activity.phase != "test" or bool(journal.events(Started)[0].splits.get("test"))
    return state(_PHASES[activity.phase][0], phase_line(activity.phase, sealed=sealed))


def _left_off(journal: Journal, activity: Activity | None, folder: Path) -> State:
    if activity is None:
        name, why = "stopped", "It left no word of why."
    elif activity.ending == "failed":
        name, why = "failed", f"{activity.cause.rstrip('.')}."
    else:
        doing = _PHASES[activity.phase][0]
        name = activity.ending or "killed"
        how = "Ctrl-C or a signal ended it" if activity.ending else "Its process died"
        why = f"{how} while it was {doing}."
    if activity and not activity.resumable:
        return State(name, f"{why} {START_AGAIN}")
    if review := open_review(journal):
        why += f" The review of its {review.stage} is still open."
    searching = not activity or activity.phase in ("start", "search")
    return State(name, why, command_for("resume", folder), steerable=searching)
