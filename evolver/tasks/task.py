"""One task, and the three splits of a task set."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from archive.hashing import digest

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    task_id: str
    query: str
    context: str = ""
    messages: tuple[Mapping[str, Any], ...] = ()  # a content is text, or parts that hold an image
    answers: tuple[str, ...] = ()  # any one of them is right
    rubrics: tuple[str, ...] = ()
    group: str = ""  # tasks of one group share a split; empty for a task that stands alone
    category: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """Its class, where the answers are a closed set."""
        return self.answers[0].strip().casefold() if self.answers else ""

    @cached_property
    def digest(self) -> str:
        """Names the content, because ids repeat."""
        # A user's grader may read the metadata.
        named = {str(key): value for key, value in self.metadata.items() if key != "task_id"}
        extra = json.loads(json.dumps(named, default=str, skipkeys=True))
        return digest(self.query, self.context, self.messages, self.answers, self.rubrics, extra)


@dataclass(frozen=True)
class Splits:
    train: tuple[Task, ...]
    validation: tuple[Task, ...] = ()
    test: tuple[Task, ...] = ()  # empty where the tasks are too few for a verdict
    warnings: tuple[str, ...] = field(default=(), compare=False, kw_only=True)  # of the reading

    @property
    def all(self) -> tuple[Task, ...]:
        return (*self.train, *self.validation, *self.test)
