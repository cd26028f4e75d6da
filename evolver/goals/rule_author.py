"""The Planner and the Implementer behind `--architect-model offline`."""

from __future__ import annotations

from evolver.goals import targets
from evolver.goals.author import Brief, Refused, Vet
from evolver.goals.documents import GoalPlan, Strategy
from evolver.goals.ranking import Proxy
from evolver.goals.targets import ACCURACY, GoalTarget

_TARGETED, _OPEN = 0.5, 0.05  # first weights beside an accuracy of 1
_LIGHTEST, _HEAVIEST = 0.005, 2.0

_HELPERS = {
    "less": '''\
def less(trial, name):
    """1 at none, 0.5 at the seed's mean, and towards 0 beyond."""
    if name not in trial["metrics"]:
        return 0.0
    seed = abs(trial["seed"].get(name, 0)) or 1
    return seed / (seed + max(0, trial["metrics"][name]))
''',
    "more": '''\
def more(trial, name):
    """0.5 at the seed's mean, towards 1 above it and towards 0 below."""
    if name not in trial["metrics"]:
        return 0.0
    seed = trial["seed"].get(name, 0)
    lead = (trial["metrics"][name] - seed) / (abs(seed) or 1)
    return 0.5 + 0.5 * lead / (1 + abs(lead))
''',
    "quotes": '''\
def quotes(trial):
    """1 if the answer has a passage of the context in quotation marks, and not all of it."""
    answer, context = (" ".join(trial[part].split()) for part in ("answer", "context"))
    passages = answer.replace("“", '"').replace("”", '"').split('"')[1:-1:2]
    found = [text for text in passages if len(text) >= 8 and text in context]
    return float(bool(found) and (len(context) < 200 or context not in answer))
''',
}


class RuleAuthor:
    roles = ()

    async def plan(self, brief: Brief) -> GoalPlan:
        wanted, unread = _wishes(brief)
        if current := brief.current:
            strategy, weights = _reweighted(current, wanted, brief)
            return current.model_copy(update={"strategy": strategy, "weights": weights})
        weights = {name: _TARGETED if wish.target else _OPEN for name, wish in wanted.items()}
        return GoalPlan(
            description=f"Aim for: {'; '.join(wish.aspect.meaning for wish in wanted.values())}.",
            measures={name: wish.aspect.meaning for name, wish in wanted.items()},
            weights=weights | {ACCURACY: 1.0},
            targets=tuple(wish.target for wish in wanted.values() if wish.target),
            open_ended=bool(unread) or not all(wish.target for wish in wanted.values()),
            unmeasured=tuple(unread),
        )

    async def implement(self, brief: Brief, plan: GoalPlan, vet: Vet) -> Proxy:
        wanted, _ = _wishes(brief)
        code = {}
        for name, meaning in plan.measures.items():
            if name in wanted:
                code[name] = wanted[name].aspect.code
                continue
            # A reviewer added it, so its words are all there is to go by.
            found, unread = targets.read(meaning, brief.metrics, brief.slot.problem.bounded)
            if unread or not meaning.strip():
                raise Refused(f"no offline rule can measure {name!r} ({meaning})")
            code[name] = list(found.values())[-1].aspect.code
        used = [text for name, text in _HELPERS.items() if f"{name}(" in "".join(code.values())]
        entries = "".join(f"        {name!r}: {line},\n" for name, line in code.items())
        return await vet(
            "\n\n".join([*used, f"def score(trial):\n    return {{\n{entries}    }}\n"])
        )


def _wishes(brief: Brief) -> tuple[dict[str, GoalTarget], list[str]]:
    problem = brief.slot.problem
    return targets.read(brief.goal, brief.metrics, problem.bounded, problem.minimize)


def _accuracy_rose(brief: Brief) -> bool:
    before, now = brief.rounds[-1].data["means"], brief.findings.figures["means"]
    return bool(now.get(ACCURACY, 0.0) > before.get(ACCURACY, 0.0))


def _reweighted(
    plan: GoalPlan, wanted: dict[str, GoalTarget], brief: Brief
) -> tuple[Strategy, dict[str, float]]:
    """Accuracy keeps its weight, and the others move against it."""
    analysis = brief.findings.analysis
    rising = analysis.trend == "rising"
    strategy: Strategy = "exploit" if rising else "explore"
    missed = any(not target["met"] for target in brief.findings.figures["targets"])
    behind = {w.aspect.metric: name for name, w in wanted.items()}.get(analysis.bottleneck)
    others = [name for name in plan.weights if name != ACCURACY]
    if analysis.gaming:
        strategy, factors = "balance", dict.fromkeys(others, 0.25)
    elif missed and behind != ACCURACY:
        factors = {behind or analysis.bottleneck: 2.0}
    elif missed or not _accuracy_rose(brief):
        factors = dict.fromkeys(others, 0.5)
    else:  # nothing is missing, so spend some of the gain on the rest of the goal
        factors = {name: 1.25 for name in others if plan.weights[name] <= 3 * _OPEN}
    return strategy, {
        name: round(min(_HEAVIEST, max(_LIGHTEST, weight * factors[name])), 4)
        if weight and name in factors
        else weight
        for name, weight in plan.weights.items()
    }
