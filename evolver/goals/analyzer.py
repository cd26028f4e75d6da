"""The Analyzer: what the search has made of the objective. It reads train, and calls no model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev
from typing import Any, Literal

from archive.hashing import short
from archive.trials import Trial
from evolver.engine.scoring import paired_gain
from evolver.engine.view import RunView
from evolver.goals.conditions import parse
from evolver.goals.documents import Analysis
from evolver.goals.ranking import Ranking, paired

_TOLERANCE = 0.05  # of the original measure's scale; a smaller loss is a trade, not gaming
_COMPARED = 40  # the best candidates, of which the front is drawn
_FRONT_SHOWN = 6
_FEWEST_ALIKE = 4


@dataclass(frozen=True, kw_only=True)
class Findings:
    analysis: Analysis
    figures: dict[str, Any]  # JSON data
    guard: str  # a constraint that takes the reward out of being wrong

    def summary(self) -> str:
        figures, analysis = self.figures, self.analysis
        lines = [
            f"Champion {short(figures['champion'])}, on train: {_listed(figures['means'])}",
            f"Seed: {_listed(figures['seed_means'])}",
            f"Under objective {figures['version']}: {_listed(figures['distribution'])}",
            f"Trend: {analysis.trend}. Bottleneck: {analysis.bottleneck or 'none'}.",
            *(
                f"Target {target['target']}: {'met' if target['met'] else 'not met'}"
                for target in figures["targets"]
            ),
            *(
                f"Requirement {text}: broken on {broken} of {figures['tasks']} tasks"
                for text, broken in figures["broken"].items()
                if broken
            ),
            *(f"Pareto front, {sha}: {_listed(point)}" for sha, point in figures["front"].items()),
            *(f"Sign of gaming: {sign}" for sign in analysis.gaming),
            *(f"The scorer failed: {fault}" for fault in figures["scorer_faults"]),
            *([f"Remarks: {analysis.remarks}"] if analysis.remarks else []),
        ]
        return "\n".join(lines)


async def analyze(view: RunView, ranking: Ranking, since: int) -> Findings:
    """`since` is the proposal at which this round began."""
    readings = ranking.readings
    seed, champion = (readings.trials(view, sha) for sha in (view.seed, view.champion))
    means = await ranking.means(champion)
    standing = await ranking.conclude(seed, champion)
    scores = [s.measured for s in view.ranked() if s.measured is not None]
    trend: Literal["new", "rising", "flat"] = "new"
    if ranking.proxy:
        trend = "flat" if view.proposals[since].champion == view.champion else "rising"
    fall, floor = _divergence(view, ranking)
    signs = (fall, _hollow(ranking, champion) if view.champion != view.seed else "")
    missed = [parse(target["target"]).name for target in standing["targets"] if not target["met"]]
    return Findings(
        analysis=Analysis(
            trend=trend,
            bottleneck=missed[0] if missed else _weakest(ranking, means),
            gaming=tuple(filter(None, signs)) if ranking.proxy else (),
        ),
        figures={
            "version": ranking.version,
            "champion": view.champion,
            "means": means,
            "seed_means": await ranking.means(seed),
            "distribution": _distribution(scores),
            "front": await _front(view, ranking),
            "scorer_faults": await _scorer_faults(view, ranking, since),
            **standing,
        },
        guard=f"score >= {0.5 if readings.bounded else floor:.6g}",
    )


def _divergence(view: RunView, ranking: Ranking) -> tuple[str, float]:
    """A proxy that rose while the truth fell, and the least score that is no such fall.

    The champion is set against each earlier one, under the present objective and on shared tasks.
    """
    readings = ranking.readings

    def graded(sha: str) -> list[Trial]:
        return [t for t in readings.trials(view, sha) if "score" in readings.metrics(t)]

    own, seed = graded(view.champion), graded(view.seed)
    sign, worst, floor = "", 0.0, min((trial.score for trial in own), default=0.0)
    for sha in dict.fromkeys(proposal.champion for proposal in view.proposals):
        before, after = paired(graded(sha), own)
        rise = paired_gain(view.marks.get(view.champion, {}), view.marks.get(sha, {}))
        if not before or not after or rise is None or rise <= 0:
            continue
        if (
            sha in view.banned
            or view.standings[sha].feasible < view.standings[view.champion].feasible
        ):
            continue  # the user's own rules cost that loss
        was, now = _truth(before), _truth(after)
        scale = 1.0 if readings.bounded else max(abs(was), abs(_truth(seed)))
        losses = [old.score - new.score for old, new in zip(before, after, strict=False)]
        noise = stdev(losses) / math.sqrt(len(losses)) if len(losses) > 1 else 0.0
        if was - now > max(_TOLERANCE * scale, noise, worst):
            worst, floor = was - now, min(trial.score for trial in before) - _TOLERANCE * scale
            sign = (
                f"from {short(sha)} to {short(view.champion)} the proxy rose by {rise:.3g} "
                f"while the original measure fell from {was:.3g} to {now:.3g}"
            )
    return sign, floor


def _truth(trials: Sequence[Trial]) -> float:
    return fmean(trial.score for trial in trials) if trials else 0.0


def _hollow(ranking: Ranking, trials: Sequence[Trial]) -> str:
    """Wrong answers that ignore their task."""
    readings = ranking.readings
    if not readings.bounded:
        return ""
    wrong = [readings.case(t) for t in trials if t.status == "answered" and t.score < 0.5]
    empty = sum(not case["answer"].strip() for case in wrong)
    copied = sum(_is_copy(case) for case in wrong)
    if 2 * max(empty, copied) > len(trials):
        what = "are empty" if empty >= copied else "copy the input"
        return f"{max(empty, copied)} of the champion's {len(trials)} answers {what}"
    if len(trials) >= _FEWEST_ALIKE and len(set(map(readings.answer, trials))) == 1 and wrong:
        return "the champion gives the same answer to every task"
    return ""


def _is_copy(case: dict[str, Any]) -> bool:
    return bool(case["context"].strip()) and case["context"].strip() in case["answer"]


def _weakest(ranking: Ranking, means: dict[str, float]) -> str:
    """The measure with the most left to gain."""
    weights = ranking.proxy.plan.weights if ranking.proxy else {}
    return max(weights, key=lambda name: weights[name] * (1 - means.get(name, 0.0)), default="")


def _distribution(scores: Sequence[float]) -> dict[str, float]:
    if not scores:
        return {"candidates": 0}
    low, high = min(scores), max(scores)
    return {"candidates": len(scores), "lowest": low, "median": median(scores), "highest": high}


async def _front(view: RunView, ranking: Ranking) -> dict[str, dict[str, float]]:
    """Those that no other beats on every measure, of the candidates that saw enough tasks."""
    if ranking.proxy is None:
        return {}
    enough = view.standings[view.champion].tasks / 2
    pool = [s for s in view.ranked() if s.score is not None and (s.won or s.tasks >= enough)]
    names = list(ranking.proxy.plan.measures)
    points: dict[tuple[float, ...], tuple[str, dict[str, float]]] = {}
    for standing in pool[:_COMPARED]:
        means = await ranking.means(ranking.readings.trials(view, standing.sha))
        shown = {name: means[name] for name in (*names, "score", "tokens", "size") if name in means}
        points.setdefault(tuple(means.get(n, 0.0) for n in names), (short(standing.sha), shown))
    front = [
        entry
        for point, entry in points.items()
        if not any(other != point and all(map(float.__ge__, other, point)) for other in points)
    ]
    return dict(front[:_FRONT_SHOWN])


async def _scorer_faults(view: RunView, ranking: Ranking, since: int) -> list[str]:
    if ranking.proxy is None:
        return []
    children = [p.sha for p in view.proposals[since + 1 :] if p.sha and p.fate == "accepted"]
    trials = [t for sha in children for t in ranking.readings.trials(view, sha)]
    results = [await ranking.proxy.scorer.measure(t) for t in trials if t.status == "answered"]
    return list(dict.fromkeys(result for result in results if isinstance(result, str)))[:3]


def _listed(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in values.items())
