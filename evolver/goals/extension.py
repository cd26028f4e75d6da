"""What this adds to the loop."""

from __future__ import annotations

from evolver.engine.interfaces import Extension
from evolver.engine.problem import Problem
from evolver.settings.groups import Settings


def extend(settings: Settings, problem: Problem) -> Extension:
    return Extension()
