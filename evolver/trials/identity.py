"""What, beside candidate and task, decides a trial, and what follows when that changes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from archive.hashing import digest
from evolver.models.gateway import Gateway
from evolver.trials.problem import Problem, trial_roles


def identity_of(problem: Problem, gateway: Gateway) -> dict[str, Any]:
    parts = {
        "contract": problem.contract.identity,
        "grader": problem.grader.identity,
        "failure analysis": problem.analyst.identity if problem.analyst else None,
        **{f"{role} model": gateway.identity(role) for role in trial_roles(problem)},
    }
    return dict(json.loads(json.dumps(parts)))  # as the journal will give it back


@dataclass(frozen=True)
class Identity:
    """Keys derive from what the run began with, so an upgrade leaves its trials findable."""

    now: Mapping[str, Any]
    first: Mapping[str, Any]
    runtime: str  # as in `Problem`
    earlier: Sequence[str] = ("",)  # the gradings that the run has committed

    @cached_property
    def grading(self) -> str:
        """Names today's grader. It is empty for the one that the run began with."""
        parts = ("grader", "contract") if self.runtime == "evaluator" else ("grader",)
        now, first = ([side.get(part) for part in parts] for side in (self.now, self.first))
        return "" if now == first else digest(now)

    @property
    def has_new_grader(self) -> bool:
        return self.grading != self.earlier[-1]

    def obstacle(self) -> str | None:
        """What has changed so that new answers could not be compared with the stored ones."""
        if self.runtime == "agent" and self.now["contract"] != self.first["contract"]:
            return "contract"
        models = (part for part in self.now if part.endswith(" model") and part in self.first)
        return next((part for part in models if self.now[part] != self.first[part]), None)

    def key(self, sha: str, task: str, repeat: int, grading: str) -> str:
        first = digest(sha, task, self._first, repeat)
        return digest(first, grading) if grading else first

    @cached_property
    def _first(self) -> str:
        return digest(self.first)
