"""The kinds of thing that can be evolved. Each turns settings into a `Problem` for the one loop."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from evolver.errors import BadInput

if TYPE_CHECKING:
    from evolver.settings.groups import Settings
    from evolver.trials.problem import Inputs, Problem

_KINDS = {
    "protocol": "evolver.problems.protocol:load",
    "program": "evolver.problems.program.load:load",
    "prompt": "evolver.problems.prompt.load:load",
}


def load_problem(settings: Settings, saved: Inputs | None = None) -> Problem:
    """Read and check all inputs, with no model call. `saved` stands in for the seed and tasks."""
    if settings.run.kind not in _KINDS:
        raise BadInput(f"cannot evolve a {settings.run.kind!r}; the kinds are: {', '.join(_KINDS)}")
    from evolver.problems.semantic import with_judge

    return with_judge(resolve_name(_KINDS[settings.run.kind])(settings, saved), settings)
