"""How the objective reaches the inner loop, beside the ranking: the prompt, and the parents."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.engine.interfaces import Advice, Parents
from evolver.engine.slot import Slot
from evolver.goals.ranking import Ranking
from evolver.text.sections import Quote, Section

_AWAY_FROM_CHAMPION = {"exploit": 0.0, "balance": 0.25, "explore": 0.6}


@dataclass(frozen=True)
class ObjectiveAdvisor:
    goal: str | None

    async def advise(self, slot: Slot, parents: Parents) -> Advice:
        ranking = slot.view.objective
        if not isinstance(ranking, Ranking):
            return Advice()
        trials = ranking.readings.trials(slot.view, parents.shas[0])
        rows = [ranking.readings.metrics(trial) for trial in trials]
        limits = (
            f"{r.text} (the parent breaks it on {sum(not r.holds(row, {}) for row in rows)} "
            f"of {len(rows)} tasks)"
            for r in ranking.requirements
        )
        texts = {
            "The user's goal": self.goal,
            "Hard requirements, which a winner meets on every task": "\n".join(limits),
        }
        if ranking.proxy:
            plan, means = ranking.proxy.plan, await ranking.means(trials)
            measures = (
                f"{name} (weight {weight:g}; parent {means.get(name, 0):.3g}): "
                + plan.measures[name]
                for name, weight in plan.weights.items()
            )
            texts["The objective now"] = "\n".join((plan.description, *measures))
            texts["A task earns nothing unless"] = "\n".join(plan.constraints)
        quotes = [Quote(label, text, weight=8) for label, text in texts.items() if text]
        return Advice([Section("What counts as better", quotes=quotes)])


class StrategyParents:
    """The champion, or as often as the plan's strategy says, another survivor."""

    def pick(self, slot: Slot) -> Parents:
        view, rng = slot.view, slot.rng("parent")
        proxy = view.objective.proxy if isinstance(view.objective, Ranking) else None
        pool = view.ranked(view.survivors)
        others = [s.sha for s in pool if s.sha != view.champion and s.score is not None]
        if proxy and others and rng.random() < _AWAY_FROM_CHAMPION[proxy.plan.strategy]:
            return Parents((rng.choice(others),))
        return Parents((view.champion,))
