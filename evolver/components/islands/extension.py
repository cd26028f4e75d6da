"""What islands and further seeds add to the loop. Islands are imported only where they are on."""

from __future__ import annotations

from evolver.components.seeds import ExtraSeeds
from evolver.engine.interfaces import Extension
from evolver.settings.groups import Settings
from evolver.trials.problem import Problem


def extend(settings: Settings, problem: Problem) -> Extension:
    chosen = settings.exploration
    seeds = [ExtraSeeds] if chosen.extra_seed else []
    if chosen.traces == 1 and chosen.checkpoint == "latest":
        return Extension(wrappers=seeds)
    from evolver.components.islands.checkpoints import Checkpoints
    from evolver.components.islands.diversity import Diversity
    from evolver.components.islands.merging import Merging
    from evolver.components.islands.parents import IslandPicker

    return Extension(
        parents=lambda within: IslandPicker(within, chosen.merge_share),
        wrappers=[Merging, *seeds],
        advisors=[Diversity(chosen)],
        steering=[Checkpoints(chosen)],
    )
