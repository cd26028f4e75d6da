"""What analysis says of one failure."""

from __future__ import annotations

from dataclasses import dataclass

MODES = {
    "F1": "parametric override: the model's prior knowledge overrode the context",
    "F2": "context navigation: the part of the context that matters was not found or used",
    "F3": "reasoning breakdown: the facts were at hand, but the steps from them went wrong",
    "F4": "induction failure: a rule was not induced from the examples or data given",
    "format": "the content may be right, but the form is not the one required",
}
MODE_NAMES = {mode: text.partition(":")[0] for mode, text in MODES.items() if ":" in text}


@dataclass(frozen=True)
class Finding:
    mode: str  # one of MODES, `ungraded`, or the status of a candidate that gave no answer
    confidence: float  # from 0 to 1; a heuristic's is a fixed rank, not a measured probability
    root_cause: str
    repair_actions: tuple[str, ...] = ()  # only the classifier gives any
    unsatisfied_rubrics: tuple[str, ...] = ()
    stage: str = "answer"  # the part of the candidate to look at first
    source: str = "heuristic"
