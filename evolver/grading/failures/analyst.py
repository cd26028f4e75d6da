"""The analyst of protocols: heuristics always, and the judge model where it is asked for."""

from __future__ import annotations

import random
from dataclasses import asdict, dataclass
from typing import Any

from archive.hashing import digest
from evolver.grading.failures import second_opinion
from evolver.grading.failures.finding import MODES
from evolver.grading.failures.heuristics import diagnose
from evolver.grading.grade import Diagnosis, Grade
from evolver.models.meter import Meter
from evolver.settings.analysis import AnalysisSettings
from evolver.tasks.task import Task
from loaders.contract import Outcome

_RULES_VERSION = 1  # raise it when a heuristic changes, since findings are stored with trials


@dataclass(frozen=True)
class FailureAnalyst:
    settings: AnalysisSettings
    seed: int

    @property
    def identity(self) -> Any:
        rate = self.settings.attention_drift_rate
        return {
            "heuristics": _RULES_VERSION,
            "classifier": self.settings.failure_classifier and digest(second_opinion.CLASSIFY),
            "drift": rate and [rate, self.seed, digest(second_opinion.RATE_DRIFT)],
        }

    @property
    def roles(self) -> tuple[str, ...]:
        asked = self.settings.failure_classifier or self.settings.attention_drift_rate
        return ("judge",) if asked else ()

    async def examine(self, task: Task, outcome: Outcome, grade: Grade, meter: Meter) -> Diagnosis:
        detail: dict[str, Any] = {}
        metrics = {}
        if grade.score < 1:
            finding = diagnose(task, outcome, grade)
            if self.settings.failure_classifier and finding.mode in MODES:
                finding = await second_opinion.classify(
                    finding, task, outcome, grade.feedback, meter
                )
            detail = asdict(finding)
        sampled = outcome.answer and task.context and self._samples(task)
        if sampled and (rated := await second_opinion.rate_drift(task, outcome, meter)):
            metrics["attention_drift"], reason = rated
            detail["attention_drift"] = {"drift": rated[0], "reason": reason}
        return Diagnosis(detail.get("mode", ""), detail, metrics)

    def _samples(self, task: Task) -> bool:
        """By the task alone, so that all candidates are rated on the same tasks."""
        stream = random.Random(f"{self.seed}/attention-drift/{task.digest}")
        return stream.random() < self.settings.attention_drift_rate
