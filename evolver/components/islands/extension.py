"""What islands add to the loop. They are imported only where they are switched on."""

from __future__ import annotations

from evolver.engine.interfaces import Extension
from evolver.settings.groups import Settings
from evolver.trials.problem import Problem


def extend(settings: Settings, problem: Problem) -> Extension:
    chosen = settings.exploration
    if chosen.traces == 1 and chosen.checkpoint == "latest":
        return Extension()
    from evolver.components.islands.checkpoints import Checkpoints
    from evolver.components.islands.diversity import Diversity
    from evolver.components.islands.merging import Merging
    from evolver.components.islands.parents import IslandPicker

    return Extension(
        parents=IslandPicker(settings),
        wrappers=[Merging],
        advisors=[Diversity(chosen)],
        steering=[Checkpoints(chosen)],
    )
