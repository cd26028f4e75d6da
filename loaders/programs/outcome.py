"""From an evaluation, as a confined process reports it, to a trial's outcome."""

import math
from typing import Any

from loaders.contract import Outcome
from sandbox import ChildFailed

_MOST_METRICS = 100
_FEEDBACK_CHARS = 20_000
_OURS = ("score", "fitness", "tokens", "calls")  # an evaluator's metric of such a name is renamed


def outcome_of(report: Any) -> Outcome:
    """A program that shares its evaluator's process could have sent anything."""
    match report:
        case {
            "score": float() | None as score,
            "metrics": dict(numbers),
            "texts": dict(texts),
            "answer": str(answer),
        } if score is None or math.isfinite(score):
            pass
        case _:
            raise ChildFailed("bad frame", "sent something other than an evaluation")
    metrics = {
        f"evaluator_{name}" if name in _OURS else name[:100]: value
        for name, value in list(numbers.items())[:_MOST_METRICS]
        if isinstance(value, float)
    }
    lines = (text if name == "feedback" else f"{name}: {text}" for name, text in texts.items())
    detail = "\n".join(map(str, lines))[:_FEEDBACK_CHARS]
    if score is None:
        return Outcome(status="error", detail=detail, metrics=metrics)
    metrics["score"] = score
    return Outcome(status="answered", answer=answer, detail=detail, metrics=metrics)
