"""What a knowledge store adds to the loop."""

from __future__ import annotations

from evolver.engine.interfaces import Extension
from evolver.settings.groups import Settings
from evolver.trials.problem import Problem


def extend(settings: Settings, problem: Problem) -> Extension:
    if not settings.knowledge.knowledge:
        return Extension()
    from evolver.knowledge.advisor import Advisor
    from evolver.knowledge.generator import Recalling
    from evolver.knowledge.writer import KnowledgeWriter

    return Extension(
        wrappers=[lambda inner: Recalling(inner, settings)],
        advisors=[Advisor(settings)],
        steering=[KnowledgeWriter(settings)],
    )
