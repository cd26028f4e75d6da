"""What an optimisation returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from archive.history import History
from archive.journal import Journal
from archive.usage import Usage, total
from evolver.inspection.result import RunResult, result_of
from evolver.problems.prompt.named import by_name
from loaders import bundle

RESULT_FILE = "optimization_result.json"


@dataclass(frozen=True, kw_only=True)
class Phase:
    """One ordinary run, of the prompt or of the injected text."""

    target: str
    run: RunResult
    best: str
    history: list[dict[str, Any]]
    seconds: float
    finished: bool
    named: Mapping[str, str] = field(default_factory=dict)  # `best`, where it is several prompts

    @classmethod
    def read(cls, folder: Path) -> Phase:
        with Journal.reader(folder) as journal:
            history = History(journal)
            best = history.source(history.best)
            return cls(
                named=by_name(best) if history.started.suffix == bundle.SUFFIX else {},
                target=history.started.mode,
                run=result_of(history, folder),
                best=best,
                history=_rows(history),
                seconds=max(entry.at for entry in journal.entries()),
                finished=history.finished is not None,
            )


@dataclass(frozen=True, kw_only=True)
class OptimizationResult:
    run_dir: Path
    phases: tuple[Phase, ...]
    skipped: str = ""  # why a combined run has no second phase
    skipped_usage: Usage = field(default_factory=Usage)  # what that had spent by then

    @property
    def best_candidate(self) -> dict[str, str]:
        """The winning text, under `prompt`, `inject` or both; several prompts under their names."""
        return dict(self.phases[0].named) or {phase.target: phase.best for phase in self.phases}

    @property
    def best_score(self) -> float | None:
        """On the sealed test split, wherever there is a verdict."""
        return self.phases[-1].run.best_accuracy

    @property
    def optimization_history(self) -> list[dict[str, Any]]:
        return [row for phase in self.phases for row in phase.history]

    @property
    def usage(self) -> Usage:
        return total([self.skipped_usage, *(phase.run.usage for phase in self.phases)])

    @property
    def metrics(self) -> dict[str, Any]:
        return {
            "usage": self.usage.to_json(),
            "seconds": sum(phase.seconds for phase in self.phases),
            **{phase.target: phase.run.to_json() for phase in self.phases},
        }

    @property
    def components_used(self) -> dict[str, dict[str, str]]:
        return {p.target: {**p.run.components, "grader": p.run.grader} for p in self.phases}

    def to_json(self) -> dict[str, Any]:
        """With the last phase's summary, as `evolve` prints it, but with the cost of all."""
        own = ("best_candidate", "best_score", "metrics", "components_used", "optimization_history")
        return {
            **self.phases[-1].run.to_json(),
            "run_dir": str(self.run_dir),
            "usage": self.metrics["usage"],
            "skipped": self.skipped,
            **{name: getattr(self, name) for name in own},
        }


def _rows(history: History) -> list[dict[str, Any]]:
    rows = []
    for proposal in history.proposals:
        own = proposal.standing
        plain = ("number", "generation", "sha", "fate", "generator", "intent", "champion")
        rows.append(
            {
                "target": history.started.mode,
                **{name: getattr(proposal, name) for name in plain},
                "parents": list(proposal.parents),
                "fault": proposal.fault and proposal.fault.message,
                "score": own.measured if own and own.exact else None,
                "approximate_score": own.score if own and not own.exact else None,
                "tokens": proposal.cost.tokens,
            }
        )
    return rows
