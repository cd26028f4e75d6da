"""More trials for the tasks on which one trial says least."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, pstdev

from archive.events import Note
from evolver.engine.interfaces import Directive
from evolver.engine.slot import Slot
from evolver.settings.groups import Settings
from evolver.trials.objective import Mark

_SHARE = 0.25  # of the tasks seen, so that the extra cost is bounded
_RECENT = 32  # candidates
_ENOUGH_TO_TRUST = 3  # candidates whose repeats all agreed


class AdaptiveBudget:
    """After each generation: most trials for unsteady tasks, and two for hard ones."""

    def __init__(self, settings: Settings) -> None:
        self._most = settings.components.max_repeats
        self._every = settings.search.population_size

    async def steer(self, slot: Slot) -> Directive | None:
        if not slot.number or slot.number % self._every:
            return None
        by_task: dict[str, list[Mark]] = defaultdict(list)
        for marks in list(slot.view.marks.values())[-_RECENT:]:
            for task, mark in marks.items():
                if mark.value is not None:
                    by_task[task].append(mark)
        values = {task: [m.value or 0.0 for m in marks] for task, marks in sorted(by_task.items())}
        best = max(map(max, values.values()), default=0.0)
        spread = {task: pstdev(seen) for task, seen in values.items()}
        need = {task: round(2 * spread[task] + best - fmean(v), 12) for task, v in values.items()}
        repeats: dict[str, int] = {}
        for task in sorted(need, key=lambda task: -need[task]):
            room = len(repeats) < math.ceil(_SHARE * len(need))
            if room and need[task] > 0 and not await _repeats_itself(slot, by_task[task]):
                repeats[task] = self._most if spread[task] else 2
        if repeats == slot.view.repeats:
            return None
        note = Note(topic="adaptive_budget", name=str(slot.generation), data={"repeats": repeats})
        return Directive(repeats=repeats, notes=(note,))


async def _repeats_itself(slot: Slot, marks: Sequence[Mark]) -> bool:
    """Whether repeats of a task have shown no noise, so that more would buy nothing."""
    repeated = [mark for mark in marks if mark.repeats > 1]
    for mark in repeated:
        lowest = (await slot.view.objective.mark(slot.trial(mark.trial))).value
        if not math.isclose(lowest or 0.0, mark.value or 0.0):
            return False
    return len(repeated) >= _ENOUGH_TO_TRUST
