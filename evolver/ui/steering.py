"""A person's side of a run. All that is written is a message in the run's inbox."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

from archive.journal import Journal
from archive.lock import is_running
from evolver.goals import inbox
from evolver.inspection.scores import Row
from evolver.inspection.state import state_of
from evolver.report.decisions import decisions
from evolver.text.terminal import safe


def status(folder: Path) -> Row:
    with Journal.reader(folder) as journal:
        state, review, steering = state_of(journal), inbox.open_review(journal), decisions(journal)
    texts = ("id", "stage", "summary", "text", "draft")
    return {
        "running": is_running(folder),
        "state": asdict(state) | {"why": safe(state.why)},
        "review": review and {name: safe(getattr(review, name)) for name in texts},
        "steering": steering,
    }


def send(folder: Path, kind: str, value: str) -> Row:
    return {"sent": kind, "value": inbox.send(folder, kind, value)}


def answer(folder: Path, id: str, decision: str, text: str) -> Row:
    inbox.answer(folder, id, decision, text)
    return {"sent": decision}
