"""`--require`: read the user's hard limits, and put them in force with the seed's commit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from evolver.engine.interfaces import Directive
from evolver.engine.services import Connected
from evolver.engine.slot import Slot
from evolver.engine.view import RunView
from evolver.errors import BadInput, SeedRejected
from evolver.goals.conditions import Condition, parse
from evolver.goals.metrics import ALWAYS, TrialMetrics
from evolver.goals.ranking import Ranking
from evolver.settings.groups import Settings

_SURELY_MISSPELT = 0.8


class UnknownMetric(BadInput, SeedRejected):
    """Bad input that ends the run at its seed, so there is nothing to resume."""


def read(settings: Settings) -> list[Condition]:
    """Refuses what can be seen to be wrong before anything is spent."""
    try:
        found = [parse(text) for text in settings.goals.require]
        for condition in found:
            if condition.factor is not None:
                raise BadInput(f"{condition.text!r} must compare with a number")
            name = condition.name.lower()
            if "_" not in name and get_close_matches(name, ALWAYS, cutoff=_SURELY_MISSPELT):
                condition.check_name(ALWAYS)
    except BadInput as error:
        raise BadInput(f"--require: {error}") from None
    negated = ("score", "fitness") if settings.program.minimize else ()
    return [condition.mirrored() if condition.name in negated else condition for condition in found]


@dataclass
class Requirements(Connected):
    """Graders and evaluators add metrics of their own, so only the seed's trials show them all."""

    conditions: Sequence[Condition]

    async def steer(self, slot: Slot) -> Directive | None:
        if slot.number:
            return None
        view, readings = slot.view, TrialMetrics(self.services)
        if any(trial.status == "answered" for trial in readings.trials(view, view.seed)):
            try:
                for condition in self.conditions:
                    condition.check_name(readings.names(view))
            except BadInput as error:
                raise UnknownMetric(f"--require: {error}") from None
        return Directive(objective=Ranking(readings=readings, requirements=self.conditions))

    def restore(self, view: RunView) -> Ranking | None:
        if isinstance(view.objective, Ranking):
            return None
        return Ranking(readings=TrialMetrics(self.services), requirements=self.conditions)
