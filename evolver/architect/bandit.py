"""Which of several architect models writes a proposal."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from evolver.architect.results import gain
from evolver.engine.interfaces import Advice, Parents
from evolver.errors import BadInput
from evolver.models.prices import Prices
from evolver.trials.problem import trial_roles

if TYPE_CHECKING:
    from evolver.engine.slot import Slot

_DECAY = 0.99  # of a result's weight, with each later one: what pays changes as a run matures
MEMORY = 400  # proposals; an older result has under 2% of its weight left


class Pull(NamedTuple):
    model: str
    gain: float
    cost: float


def draw(models: Sequence[str], pulls: Sequence[Pull], rng: random.Random) -> str:
    """Thompson sampling of each model's rate of gain per cost. `pulls` come oldest first.

    Every model starts with one imagined win for the cost of one mean proposal. Being random, the
    rule still spreads its choices while many results are outstanding.
    """
    usual_win = fmean([pull.gain for pull in pulls if pull.gain > 0] or [1.0])
    usual_cost = fmean([pull.cost for pull in pulls] or [0.0]) or 1.0
    wins, costs = dict.fromkeys(models, 1.0), dict.fromkeys(models, 1.0)
    for age, pull in enumerate(reversed(pulls)):
        wins[pull.model] += _DECAY**age * pull.gain / usual_win
        costs[pull.model] += _DECAY**age * pull.cost / usual_cost
    return max(models, key=lambda model: rng.gammavariate(wins[model], 1 / costs[model]))


class Bandit:
    """A proposal's cost is all that it spent, since scoring a poor child is not free either."""

    def __init__(self, models: Sequence[str]) -> None:
        self._models = models

    async def advise(self, slot: Slot, parents: Parents) -> Advice:
        # Journalled, because a resumed run may be given other prices.
        dollars = slot.shared_decide("bandit/in dollars", lambda: self._all_priced(slot))
        # Gains under an earlier objective are on another scale.
        changes = (note.data["proposal"] for note in slot.view.notes if note.topic == "objective")
        pulls = [
            Pull(model, gain(slot.view, made), made.cost.usd if dollars else made.cost.tokens)
            for made in slot.view.proposals[max(changes, default=0) :][-MEMORY:]
            if (model := made.notes.get("model", "")) in self._models
        ]
        return Advice(model=draw(self._models, pulls, slot.rng("architect model")))

    def _all_priced(self, slot: Slot) -> bool:
        settings = slot.settings.models
        others = (settings.model(role) for role in trial_roles(slot.problem))
        return all(map(Prices(settings.price).knows, filter(None, (*self._models, *others))))


class FixedOdds:
    """A model that is given no weight has the weight 1."""

    def __init__(self, models: Sequence[str], entries: Sequence[str]) -> None:
        self._weights = dict.fromkeys(models, 1.0) | dict(_weight(e, models) for e in entries)
        if not 0 < sum(self._weights.values()) < math.inf:
            raise BadInput("--architect-weights must add up to a finite number above 0")

    async def advise(self, slot: Slot, parents: Parents) -> Advice:
        [model] = slot.rng("architect model").choices([*self._weights], [*self._weights.values()])
        return Advice(model=model)


def _weight(entry: str, models: Sequence[str]) -> tuple[str, float]:
    model, _, number = map(str.strip, entry.rpartition("="))
    try:
        weight = float(number)
    except ValueError:
        weight = math.nan
    if not (model and weight >= 0):
        raise BadInput(f"--architect-weights takes MODEL=WEIGHT, as in my-model=0.8, not {entry!r}")
    if model not in models:
        known = ", ".join(models)
        raise BadInput(f"--architect-weights names {model!r}, but the architect's are: {known}")
    return model, weight
