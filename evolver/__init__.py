"""Evolve LLM protocols in a sandbox, with proof of the gain."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baselines import register as register_baseline
    from evolver.api.prompts import optimize
    from evolver.api.runs import evolve, resume
    from evolver.errors import BadInput, EvolverError, NoAnswer, RunInterrupted, SeedRejected
    from evolver.inspection.result import RunResult
    from evolver.inspection.run import open_run
    from evolver.knowledge.skills.engine import EvolutionEngine, open_skills
    from evolver.runs.registry import register_component
    from evolver.serving.loaded import load
    from evolver.tasks.registry import register_benchmark

__all__ = [
    "BadInput",
    "EvolutionEngine",
    "EvolverError",
    "NoAnswer",
    "RunInterrupted",
    "RunResult",
    "SeedRejected",
    "evolve",
    "load",
    "open_run",
    "open_skills",
    "optimize",
    "register_baseline",
    "register_benchmark",
    "register_component",
    "resume",
]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "BadInput": "evolver.errors:BadInput",
    "EvolutionEngine": "evolver.knowledge.skills.engine:EvolutionEngine",
    "EvolverError": "evolver.errors:EvolverError",
    "NoAnswer": "evolver.errors:NoAnswer",
    "RunInterrupted": "evolver.errors:RunInterrupted",
    "RunResult": "evolver.inspection.result:RunResult",
    "SeedRejected": "evolver.errors:SeedRejected",
    "evolve": "evolver.api.runs:evolve",
    "load": "evolver.serving.loaded:load",
    "open_run": "evolver.inspection.run:open_run",
    "open_skills": "evolver.knowledge.skills.engine:open_skills",
    "optimize": "evolver.api.prompts:optimize",
    "register_baseline": "baselines:register",
    "register_benchmark": "evolver.tasks.registry:register_benchmark",
    "register_component": "evolver.runs.registry:register_component",
    "resume": "evolver.api.runs:resume",
}
_SIBLINGS = ("archive", "baselines", "loaders", "protocols", "sandbox")
_ROOT = os.path.realpath(os.path.dirname(os.path.dirname(__file__)))

if not TYPE_CHECKING:  # a checker would take it to mean that every name exists

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, _, attribute = _HOMES[name].partition(":")
        return getattr(import_module(module), attribute)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _leave_current_folder() -> None:
    """`python -m evolver` puts the user's folder first on the path; the command does not."""
    if getattr(sys, "argv", [])[:1] != ["-m"] or sys.flags.safe_path:
        return
    module = sys.orig_argv[-len(sys.argv)].removeprefix("-m")
    if module.partition(".")[0] == __name__ and os.path.realpath(sys.path[0]) != _ROOT:
        del sys.path[0]


def _refuse_namesakes() -> None:
    for name in _SIBLINGS:
        loaded = sys.modules.get(name)
        spec = getattr(loaded, "__spec__", None) or PathFinder.find_spec(name)
        ours = os.path.realpath(os.path.join(_ROOT, name, "__init__.py"))
        if spec and spec.origin and os.path.realpath(spec.origin) != ours:
            raise ImportError(
                f"{spec.origin} hides Evolver's own `{name}` package: rename or move it, "
                "or use the `evolver` command",
                name=name,
                path=spec.origin,
            )


_leave_current_folder()
_refuse_namesakes()
