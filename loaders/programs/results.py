"""From what an evaluator returns to a score, with metrics and texts beside it."""

import json
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

COMBINED = "combined_score"

_TEXT_CHARS = 4000
_DURATION = re.compile(r"(.*_)?(time|runtime|seconds|duration|elapsed|latency)(_m?s|_secs?)?")


@dataclass
class EvaluationResult:
    """Stands in for `openevolve.evaluation_result.EvaluationResult`."""

    metrics: dict[str, Any]
    artifacts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> "EvaluationResult":
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics

    def has_artifacts(self) -> bool:
        return bool(self.artifacts)

    def get_artifact_keys(self) -> list[str]:
        return list(self.artifacts)


def from_native(returned: Any, *, as_json: bool = False) -> dict[str, Any]:
    """A number, or a dict with `score`. `as_json` keeps the answer in a form that can be read."""
    values = dict(returned) if isinstance(returned, Mapping) else {"score": returned}
    artifacts = values.pop("artifacts", None) or {}
    artifacts = artifacts if isinstance(artifacts, Mapping) else {"artifacts": artifacts}
    answer = values.pop("answer", None if as_json else "")
    if as_json:
        answer = "" if answer is None else json.dumps(answer, default=listed)
    score = values.pop("score", None)
    return _report(score, "score", EvaluationResult(values, dict(artifacts))) | {
        "answer": str(answer)
    }


def listed(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"instances and answers must be JSON data, and a {type(value).__name__} is not")


def as_result(returned: Any) -> EvaluationResult:
    if isinstance(returned, Mapping):
        return EvaluationResult(dict(returned))
    if isinstance(getattr(returned, "metrics", None), Mapping):
        artifacts = getattr(returned, "artifacts", None) or {}
        return EvaluationResult(dict(returned.metrics), dict(artifacts))
    kind = type(returned).__name__
    raise TypeError(f"the evaluator must return a dict or an EvaluationResult, not a {kind}")


def fitness(metrics: Mapping[str, Any], features: Collection[str] = ()) -> Any:
    """`combined_score`, else the mean. Durations and `features` describe a program, so stay out."""
    if COMBINED in metrics:
        return metrics[COMBINED]
    numbers = {n: number for n, v in metrics.items() if (number := as_number(v)) is not None}
    counted = [numbers[name] for name in in_the_mean(numbers, features)]
    return sum(value / len(counted) for value in counted) if counted else None


def in_the_mean(names: Iterable[str], features: Collection[str]) -> list[str]:
    kept = [name for name in names if name not in ("error", *features)]
    return [name for name in kept if not _DURATION.fullmatch(str(name).lower())] or kept


def from_openevolve(result: EvaluationResult, features: Collection[str] = ()) -> dict[str, Any]:
    score = fitness(result.metrics, features)
    report = _report(score, COMBINED if COMBINED in result.metrics else "mean metric", result)
    # Such evaluators catch a crash and return 0, which would beat every negative score.
    error = result.metrics.get("error") or result.artifacts.get("error")
    if isinstance(error, str) and error and report["score"] == 0:
        report["score"] = None
    return report


def as_number(value: Any) -> float | None:
    """None for whatever is no number, `True` included."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf


def _report(score: Any, name: str, result: EvaluationResult) -> dict[str, Any]:
    metrics, texts = {}, {}
    number = as_number(score)
    if number is None or not math.isfinite(number):
        number, texts["failed"] = None, f"the {name} is {score!r:.80}, not a finite number"
    for key, value in result.metrics.items():
        if (metric := as_number(value)) is not None:
            metrics[str(key)] = metric
        elif value is not None:
            texts[str(key)] = _text(value)
    texts |= {str(key): _text(value) for key, value in result.artifacts.items()}
    return {"score": number, "metrics": metrics, "texts": texts, "answer": ""}


def _text(value: Any) -> str:
    return shortened(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def shortened(text: str, limit: int = _TEXT_CHARS) -> str:
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]} […] {text[-half:]}"
