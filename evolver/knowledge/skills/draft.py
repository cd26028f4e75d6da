"""What an agent reports, and the skill that is drawn from it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from archive.hashing import digest
from evolver.knowledge.model import json_object

_MESSAGES = 10
_REQUIRED = ("name", "description", "trigger_keywords", "steps", "expected_outcome")


@dataclass(frozen=True, kw_only=True)
class Episode:
    """One piece of an agent's work, as JSON data."""

    reflection: dict[str, Any]  # with `success`
    plan: Any = None
    tool_results: list[Any] = field(default_factory=list)  # one for each step
    execution_logs: list[Any] = field(default_factory=list)
    messages: list[Any] = field(default_factory=list)
    agent_id: str = "agent"
    session_id: str = ""

    @classmethod
    def of(cls, state: Mapping[str, Any]) -> Episode:
        """A copy, since the agent goes on changing its state. Other keys are not read."""
        known = {key: state[key] for key in cls.__dataclass_fields__ if state.get(key) is not None}
        known["messages"] = list(known.get("messages", ()))[-_MESSAGES:]
        return _EPISODE.validate_python(json.loads(json.dumps(known, default=str)))

    @cached_property
    def job(self) -> str:
        """Names it in the log and the backlog."""
        return digest(asdict(self))[:12]


@dataclass(frozen=True, kw_only=True)
class SkillDraft:
    name: str
    description: str
    trigger_keywords: list[str] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    tools_used: list[str] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)
    preconditions: dict[str, Any] = field(default_factory=dict)
    expected_outcome: str = ""
    quality_score: float = 0.0
    reusability_score: float = 0.0

    @classmethod
    def parse(cls, reply: str) -> SkillDraft:
        """Raises `ValueError`. Scores that the author gave its own work are dropped."""
        found = json_object(reply, "name")
        if not found:
            raise ValueError("the reply holds no skill")
        given = {k: v for k, v in found.items() if v is not None and not k.endswith("_score")}
        if isinstance(steps := given.get("steps"), list):
            given["steps"] = [{"action": s} if isinstance(s, str) else s for s in steps]
        try:
            json.dumps(given, allow_nan=False)  # 1e999 is valid JSON, but cannot be stored
            return _DRAFT.validate_python(given)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{first['loc'][0]}: {first['msg']}") from None

    def missing(self) -> list[str]:
        """The required fields that are empty. A skill may need no tool and no parameter."""
        return [name for name in _REQUIRED if not "".join(texts(getattr(self, name))).strip()]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def texts(value: object) -> list[str]:
    """Every value within JSON data."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in texts(item)]
    return [] if value is None else [str(value)]


_EPISODE = TypeAdapter(Episode)
_DRAFT = TypeAdapter(SkillDraft)
