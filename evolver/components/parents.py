"""Choosing whom to mutate."""

from __future__ import annotations

import archive
from evolver.engine.interfaces import Parents
from evolver.engine.slot import Slot
from evolver.settings.groups import Settings


class Softmax:
    """Sample from the population: high scores more often, well-tried parents less."""

    def __init__(self, settings: Settings) -> None:
        tau, alpha = settings.search.selection_tau, settings.search.selection_alpha
        self._tau = 0.5 if tau is None else tau
        self._alpha = 0.5 if alpha is None else alpha

    def pick(self, slot: Slot) -> Parents:
        view = slot.view
        pool = [s for s in view.ranked(view.population) if s.exact and s.feasible]
        scores = {standing.sha: standing.score for standing in pool} or {view.champion: None}
        rng = slot.rng("parent")
        return Parents((archive.select(scores, view.visits, rng, self._tau, self._alpha),))


class Champion:
    """Always the best so far."""

    def __init__(self, settings: Settings) -> None:
        pass

    def pick(self, slot: Slot) -> Parents:
        return Parents((slot.view.champion,))
