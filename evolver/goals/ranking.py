"""The objective of a run that has requirements or a goal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from archive.trials import Trial
from evolver.goals.conditions import Condition, parse
from evolver.goals.documents import GoalPlan
from evolver.goals.metrics import TrialMetrics, Values, means
from evolver.goals.scorer import Scorer
from evolver.trials.objective import Mark


@dataclass(frozen=True)
class Proxy:
    """What stands in for the user's measure: a scorer's measures, under a plan's weights."""

    plan: GoalPlan
    scorer: Scorer

    @cached_property
    def constraints(self) -> list[Condition]:
        return [parse(text) for text in self.plan.constraints]


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Requirements alone decide what is feasible, and read only what the engine measured.

    So nothing that a planner, a scorer or a reviewer writes can relax them.
    """

    readings: TrialMetrics
    requirements: Sequence[Condition]
    proxy: Proxy | None = None
    version: int = 0

    async def mark(self, trial: Trial) -> Mark:
        mark = await self.readings.graded.mark(trial)
        metrics = self.readings.metrics(trial)
        mark = mark._replace(feasible=all(r.holds(metrics, {}) for r in self.requirements))
        if self.proxy is None or mark.value is None:
            return mark
        measures, seed = await self.measures(trial), self.proxy.scorer.seed
        kept = all(c.holds({**measures, **metrics}, seed) for c in self.proxy.constraints)
        return mark._replace(value=self.proxy.plan.blend(measures) if kept else 0.0, metric="")

    async def measures(self, trial: Trial) -> Values:
        """All 0 where the candidate or the scorer failed."""
        if self.proxy is None:
            return {}
        found = await self.proxy.scorer.measure(trial) if trial.status == "answered" else ""
        return dict.fromkeys(self.proxy.plan.measures, 0.0) if isinstance(found, str) else found

    async def means(self, trials: Sequence[Trial]) -> dict[str, float]:
        return means([{**await self.measures(t), **self.readings.metrics(t)} for t in trials])

    async def conclude(self, seed: Sequence[Trial], best: Sequence[Trial]) -> dict[str, Any]:
        """How `best` stands with the requirements and the targets, as JSON data."""
        before, after = [await self.means(side) for side in paired(seed, best)]
        plan = self.proxy.plan if self.proxy else None
        targets = [
            {
                "target": target.text,
                "met": target.holds(after, before),
                "value": after.get(target.name),
                "seed": before.get(target.name),
            }
            for target in map(parse, plan.targets if plan else ())
        ]
        broken = {
            r.text: sum(not r.holds(self.readings.metrics(trial), {}) for trial in best)
            for r in self.requirements
        }
        met = all(target["met"] for target in targets) and not any(broken.values())
        unknown = plan is None or (met and (not targets or bool(plan.unmeasured)))
        return {
            "goal_met": None if unknown else met,
            "targets": targets,
            "unmeasured": list(plan.unmeasured) if plan else [],
            "broken": broken,  # the tasks on which each requirement is
            "tasks": len(best),
        }


def paired(one: Sequence[Trial], other: Sequence[Trial]) -> tuple[list[Trial], list[Trial]]:
    """On the tasks that both have seen; where there are none, as they are."""
    theirs = {trial.task: trial for trial in other}
    shared = [trial for trial in one if trial.task in theirs]
    return (shared, [theirs[t.task] for t in shared]) if shared else (list(one), list(other))
