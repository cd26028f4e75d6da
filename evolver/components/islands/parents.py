"""Share the proposals among the islands."""

from __future__ import annotations

from dataclasses import replace

from evolver.components.islands.island import JOINT, open_islands, read_islands
from evolver.engine.interfaces import ParentPicker, Parents
from evolver.engine.slot import Slot
from evolver.engine.view import RunView


class IslandPicker:
    """Within an island, the run's own picker chooses, with the island's best as the champion."""

    def __init__(self, within: ParentPicker, merge_share: float) -> None:
        self._within = within
        self._merge_share = merge_share

    def pick(self, slot: Slot) -> Parents:
        view = slot.view
        merging = self._merge_share and slot.allowance.progress >= 1 - self._merge_share
        if merging or slot.number <= len(slot.settings.exploration.extra_seed):
            return Parents((view.champion,), JOINT)
        lanes = open_islands(read_islands(view.notes))
        # Each round starts one lane further, or generators that take turns would keep to a lane.
        island = lanes[sum(divmod(slot.number - 1, len(lanes))) % len(lanes)]
        best = island.best(view)
        kin = (sha for sha in view.population if view.candidates[sha].trace == island.number)
        narrowed = slot.narrowed(
            view=replace(view, champion=best, population=tuple(dict.fromkeys((best, *kin))))
        )
        return Parents(self._within.pick(narrowed).shas, island.number)

    def rival(self, view: RunView, parents: Parents) -> str:
        island = read_islands(view.notes).get(parents.trace)
        return island.best(view) if island else view.champion
