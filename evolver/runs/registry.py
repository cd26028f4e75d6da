"""Components by name: ours, a script's, a file's, and those of installed packages."""

from __future__ import annotations

import inspect
from difflib import get_close_matches
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, Literal

from evolver.errors import BadInput
from evolver.settings.groups import Settings
from evolver.user_file import UserFile

Kind = Literal["generator", "evaluator", "selector", "parents", "controller"]

_METHODS: dict[Kind, str] = {
    "generator": "propose",
    "evaluator": "evaluate",
    "selector": "survivors",
    "parents": "pick",
    "controller": "stop_reason",
}

# By dotted name, so that a run imports only what it uses.
_KNOWN: dict[Kind, dict[str, object]] = {
    "generator": {
        "architect": "evolver.architect.meta:MetaArchitect",
        "agent": "evolver.architect.agent.generator:AgentArchitect",
        "offline": "evolver.architect.offline.generator:OfflineArchitect",
        "knowledge": "evolver.knowledge.generator:KnowledgeGenerator",
        "semantic_gradient": "evolver.architect.directed:SemanticGradient",
        "evolutionary": "evolver.architect.directed:Evolutionary",
        "reflection": "evolver.architect.directed:Reflection",
        "prompt_modifier": "evolver.architect.directed:PromptModifier",
    },
    "evaluator": {
        "racing": "evolver.components.racing:Racing",
        "sample": "evolver.components.sample:FixedSample",
        "semantic_judge": "evolver.components.racing:Racing",  # see `semantic.with_judge`
        "approximate": "evolver.components.screening:Approximate",
        "two_phase": "evolver.components.screening:TwoPhase",
    },
    "selector": {
        "top_k": "evolver.components.selectors:TopK",
        "pareto": "evolver.components.selectors:Pareto",
        "weighted_pareto": "evolver.components.selectors:WeightedPareto",
        "successive_halving": "evolver.components.selectors:SuccessiveHalving",
    },
    "parents": {
        "champion": "evolver.components.parents:Champion",
        "softmax": "evolver.components.parents:Softmax",
        "pareto": "evolver.components.breadth:ParetoParents",
        "map-elites": "evolver.components.breadth:MapElites",
    },
    "controller": {
        "rejection_streak": "evolver.components.controllers:RejectionStreak",
        "budget": "evolver.components.controllers:TrialBudget",
        "early_stopping": "evolver.components.controllers:EarlyStopping",
        "adaptive_budget": "evolver.components.adaptive:AdaptiveBudget",
    },
}


def register_component(kind: Kind, name: str, component: object) -> None:
    """Let `name` stand for `component`, in this process.

    It is an instance, or a class or function that makes one, from the settings or from nothing.
    """
    if kind not in _KNOWN:
        raise BadInput(f"no kind of component is called {kind!r}; there are: {', '.join(_KNOWN)}")
    if not name.strip() or set(name) & set(",: "):
        raise BadInput(f"a component's name is one word with no comma or colon, not {name!r}")
    if isinstance(component, type) or not (callable(component) or isinstance(component, str)):
        _require_method(kind, name, component)
    _KNOWN[kind][name] = component


def names(kind: Kind) -> list[str]:
    return sorted({*_KNOWN[kind], *entry_points(group=f"evolver.{kind}").names})


def build(kind: Kind, name: str, settings: Settings) -> Any:
    """`name` may also be `file.py:name`."""
    found = _find(kind, name)
    is_instance = _serves(kind, found) and not isinstance(found, type)
    if callable(found) and not is_instance:
        found = found(settings) if _takes_settings(found) else found()
    _require_method(kind, name, found)
    return found


def _find(kind: Kind, name: str) -> Any:
    if name in _KNOWN[kind]:
        known = _KNOWN[kind][name]
        return resolve_name(known) if isinstance(known, str) else known
    path, _, attribute = name.rpartition(":")
    if path.endswith(".py"):
        if (found := UserFile(path, kind).load(attribute)) is None:
            raise BadInput(f"{path} defines no {attribute!r}")
        return found
    for entry in entry_points(group=f"evolver.{kind}", name=name):
        try:
            return entry.load()
        except Exception as error:
            raise BadInput(f"the {kind} {name} ({entry.value}) cannot load: {error}") from error
    near = "".join(f" Did you mean {match}?" for match in get_close_matches(name, names(kind), 1))
    offered = f"{', '.join(names(kind))}, or file.py:name"
    raise BadInput(f"no {kind} is called {name!r}; there are: {offered}.{near}")


def _takes_settings(factory: Any) -> bool:
    """A first parameter with a default, such as `keep=3`, is the component's own."""
    first = next(iter(inspect.signature(factory).parameters.values()), None)
    return first is not None and (first.name == "settings" or first.default is first.empty)


def _serves(kind: Kind, component: object) -> bool:
    """A controller may stop the search, steer it, or do both."""
    methods = (_METHODS[kind], "steer") if kind == "controller" else (_METHODS[kind],)
    return any(callable(getattr(component, method, None)) for method in methods)


def _require_method(kind: Kind, name: str, component: object) -> None:
    if not _serves(kind, component):
        raise BadInput(f"{name} cannot be the {kind}: it has no method `{_METHODS[kind]}`")
