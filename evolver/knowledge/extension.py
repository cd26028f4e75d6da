"""What a knowledge store adds to the loop."""

from __future__ import annotations

from evolver.engine.interfaces import Extension
from evolver.engine.problem import Problem
from evolver.settings.groups import Settings


def extend(settings: Settings, problem: Problem) -> Extension:
    if not settings.knowledge.knowledge:
        return Extension()
    from evolver.knowledge.advisor import Advisor
    from evolver.knowledge.feeder import Feeder
    from evolver.knowledge.generator import Recalling

    return Extension(
        wrappers=[lambda inner: Recalling(inner, settings)],
        advisors=[Advisor(settings)],
        controllers=[Feeder(settings)],
    )
