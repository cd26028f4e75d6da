"""Settings of failure analysis. Its heuristics are free and always on; these cost calls."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class AnalysisSettings:
    failure_classifier: bool = option(
        False, "Have the judge model find the cause of each wrong answer on the train split."
    )
    attention_drift_rate: float = option(
        0.0,
        "The share of train tasks on which the judge model rates drift from the context.",
        minimum=0,
        maximum=1,
    )
