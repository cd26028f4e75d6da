"""Which field of a record holds what, and the task that the record makes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from evolver.errors import BadInput
from evolver.tasks.chat import parse_messages, query_and_context
from evolver.tasks.task import Task

USUAL_NAMES = {
    "messages": ("messages",),
    "query": ("question", "query", "input", "prompt"),
    "context": ("context", "passage"),
    "answer": ("answer", "answers", "target", "ideal"),
    "rubrics": ("rubrics",),
    "task_id": ("task_id", "id", "idx"),
    "group": ("context_id",),
    "category": ("context_category", "category"),
}


class FieldMap:
    """Makes tasks of records, and remembers in `used` which fields it took for what."""

    def __init__(self, named: tuple[str, ...] = ()) -> None:
        self._names = dict(USUAL_NAMES)
        for entry in named:
            part, _, name = entry.partition("=")
            if part not in USUAL_NAMES or not name:
                raise BadInput(f"--field takes PART=NAME, with a PART of {', '.join(USUAL_NAMES)}")
            self._names[part] = (name.lower(),)
        self.used: dict[str, list[str]] = {}

    def task(self, data: Mapping[str, Any], default_id: str) -> Task:
        metadata = data.get("metadata") or {}
        fields = {key.lower(): value for key, value in {**metadata, **data}.items()}
        found = {}
        for part, names in self._names.items():
            if name := next((name for name in names if fields.get(name) is not None), None):
                found[part] = fields[name]
                self.used.setdefault(part, [name])
        messages = parse_messages(found["messages"]) if "messages" in found else ()
        query, context = query_and_context(messages) if messages else (found.get("query"), "")
        if not query:
            raise BadInput("no question; name its field with --field query=NAME")
        answers = found.get("answer", [])
        return Task(
            task_id=str(found.get("task_id", default_id)),
            query=str(query),
            context=context or str(found.get("context", "")),
            messages=messages,
            answers=tuple(map(str, answers if isinstance(answers, list) else [answers])),
            rubrics=tuple(
                rubric if isinstance(rubric, str) else rubric["rubric_criteria"]
                for rubric in found.get("rubrics", ())
            ),
            group=str(found.get("group", "")),
            category=str(found.get("category", "")),
            metadata=metadata,
        )
