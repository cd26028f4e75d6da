"""Components by name: ours, a script's, and those of installed packages."""

from __future__ import annotations

from collections.abc import Callable
from difflib import get_close_matches
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, Literal

from evolver.errors import BadInput
from evolver.settings.groups import Settings

Kind = Literal["generator", "evaluator", "selector", "parents", "controller"]
Factory = Callable[[Settings], Any]

# By dotted name, so that a run imports only what it uses.
_KNOWN: dict[Kind, dict[str, str | Factory]] = {
    "generator": {
        "architect": "evolver.architect.meta:MetaArchitect",
        "offline": "evolver.architect.offline.generator:OfflineArchitect",
        "knowledge": "evolver.knowledge.generator:KnowledgeGenerator",
    },
    "evaluator": {
        "racing": "evolver.components.racing:Racing",
        "sample": "evolver.components.sample:FixedSample",
    },
    "selector": {
        "top_k": "evolver.components.selectors:TopK",
    },
    "parents": {
        "champion": "evolver.components.parents:Champion",
        "softmax": "evolver.components.parents:Softmax",
    },
    "controller": {
        "rejection_streak": "evolver.components.controllers:RejectionStreak",
    },
}


def register_component(kind: Kind, name: str, factory: Factory) -> None:
    """Let `name` stand for `factory(settings)`, in this process."""
    if kind not in _KNOWN:
        raise BadInput(f"no kind of component is called {kind!r}; there are: {', '.join(_KNOWN)}")
    _KNOWN[kind][name] = factory


def names(kind: Kind) -> list[str]:
    return sorted({*_KNOWN[kind], *entry_points(group=f"evolver.{kind}").names})


def build(kind: Kind, name: str, settings: Settings) -> Any:
    factory = _KNOWN[kind].get(name) or _installed(kind, name)
    return (resolve_name(factory) if isinstance(factory, str) else factory)(settings)


def _installed(kind: Kind, name: str) -> Factory:
    for entry in entry_points(group=f"evolver.{kind}", name=name):
        factory: Factory = entry.load()
        return factory
    known = names(kind)
    near = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, 1))
    raise BadInput(f"no {kind} is called {name!r}; there are: {', '.join(known)}.{near}")
