"""What a run returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from archive.activity import spending
from archive.events import Holdout
from archive.history import History
from archive.usage import Usage
from evolver.models.prices import unpriced
from evolver.settings.architect import COMMAND
from evolver.settings.models import EXTERNAL
from evolver.text.forms import form_of

RESULT_FILE = "evolution_result.json"
REPORT_FILE = "report.html"


@dataclass(frozen=True, kw_only=True)
class RunResult:
    run_dir: Path
    seed_sha: str
    best_sha: str
    best_path: Path
    best_accuracy: float | None
    best_fitness: float | None
    measured_on: str  # the split behind those two: `test` wherever there is a holdout
    candidates: int
    proposals: int
    stop_reason: str
    usage: Usage  # all that was charged, over every role and every resume
    unanswered_tokens: int  # the part of that for lost calls, at the most that they could cost
    holdout: Holdout | None
    no_verdict: str  # why there is no holdout
    grader: str
    components: dict[str, str]
    goal: dict[str, Any] | None  # what became of a goal and of requirements
    seed_stays: str = ""  # why the seed is the best, if it is
    outside: bool = False  # an agent that is not confined wrote the winner, or an ancestor of it
    unpriced: tuple[str, ...] = ()  # the models that `usage.usd` leaves out
    earlier_verdict: bool = False  # the run has gone on since, and has not come to a new one

    def to_json(self) -> dict[str, Any]:
        return {
            **asdict(self),
            "run_dir": str(self.run_dir),
            "best_path": str(self.best_path),
            "usage": self.usage.to_json(),
            "unpriced": list(self.unpriced),
        }


def is_outside(generator: str | None) -> bool:
    """Whether that is an agent of the user's, whose model, pace and cost the run does not see."""
    return generator in (EXTERNAL, COMMAND)


def result_of(history: History, folder: Path) -> RunResult:
    """Before any verdict, the champion so far by its train score. An extension keeps the last."""
    from evolver.goals.outcome import outcome  # here, since readers of a run need no engine

    folder = folder.absolute()
    started, finished = history.started, history.ending
    spent, lost = spending(history.journal)
    best = history.candidates.get(history.best)
    standing = best.standing if best else None
    so_far = (history.measure(standing.measured), standing.fitness) if standing else (None, None)
    accuracy, fitness = (finished.best_accuracy, finished.best_fitness) if finished else so_far
    return RunResult(
        run_dir=folder,
        seed_sha=started.seed,
        best_sha=history.best,
        best_path=form_of(started.suffix).exported(folder, "best"),
        best_accuracy=accuracy,
        best_fitness=fitness,
        measured_on=finished.measured_on if finished else "train",
        candidates=len(history.candidates),
        proposals=max(0, len(history.proposals) - 1),
        stop_reason=history.finished.stop_reason if history.finished else "unfinished",
        usage=spent,
        unpriced=unpriced(history.journal.calls, history.journal.settings.get("price", ())),
        unanswered_tokens=lost.tokens,
        holdout=finished.holdout if finished else None,
        no_verdict=finished.no_verdict if finished else "the run is not over",
        grader=history.grader,
        components=started.components,
        goal=outcome(history),
        seed_stays=finished.seed_stays if finished else "",
        earlier_verdict=finished is not history.finished,
        outside=any(is_outside(c.proposal.generator) for c in history.ancestry(history.best)),
    )
