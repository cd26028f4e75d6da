"""A seed that fails may be mended by its children, but more often its evaluator is at fault."""

from __future__ import annotations

from pathlib import Path

from archive.events import Proposal
from archive.history import History
from archive.journal import Journal
from evolver.engine.progress import Notice, Observer, Opened, Progress
from evolver.runs.record import started
from evolver.text.terminal import one_line

_CAUSE_CHARS = 600


def explaining_the_seed(observe: Observer) -> Observer:
    """Say at once why the seed has no score, before a model is paid for long."""
    folder = Path()

    def watch(progress: Progress) -> None:
        nonlocal folder
        observe(progress)
        match progress:
            case Opened():
                folder = progress.folder
            case Proposal(number=0, standings=[seed]) if seed.score is None:
                with Journal.reader(folder) as journal:
                    observe(Notice(f"The seed fails: {_cause(journal)}"))

    return watch


def nothing_scored(folder: Path) -> str | None:
    """Why the seed failed, if all its descendants did too."""
    with Journal.reader(folder) as journal:
        scores = (candidate.score for candidate in History(journal).candidates.values())
        return _cause(journal) if all(score is None for score in scores) else None


def _cause(journal: Journal) -> str:
    failed = (t for t in journal.trials.of(started(journal).seed) if t.status != "answered")
    causes = (journal.trials.evidence(trial.key).feedback for trial in failed)
    return one_line(next(causes, "no score"), _CAUSE_CHARS)
