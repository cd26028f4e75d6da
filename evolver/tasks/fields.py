"""Which field of a record holds what, and the task that the record makes."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from evolver.errors import BadInput
from evolver.tasks.chat import is_chat, parse_messages, query_and_context
from evolver.tasks.record import plain
from evolver.tasks.task import Task
from evolver.tasks.values import as_text, as_texts, is_blank, unpacked, with_choices

USUAL_NAMES = {
    "messages": ("messages",),
    "query": ("question", "query", "input", "prompt", "problem", "instruction"),
    "context": ("context", "passage"),
    "choices": ("choices", "options"),
    "answer": ("answer", "answers", "target", "ideal"),
    "rubrics": ("rubrics", "rubric"),
    "task_id": ("metadata.task_id", "task_id", "id", "idx"),
    "group": ("metadata.context_id", "context_id"),
    "category": ("metadata.context_category", "context_category", "metadata.category", "category"),
}
_LABELS = ("task_id", "group", "category")  # the first name wins; for the rest, two are ambiguous
_PARTS = {plain(name): part for part, names in USUAL_NAMES.items() for name in (*names, part)}
_plain = lru_cache(maxsize=1024)(plain)


class FieldMap:
    """Makes tasks of records, and remembers in `used` which fields it took for what."""

    def __init__(self, named: tuple[str, ...] = ()) -> None:
        self._named = _parse_named(named)
        taken = {plain(name) for name in self._named.values()}
        self._names = {
            part: [plain(name) for name in names if plain(name) not in taken]
            for part, names in USUAL_NAMES.items()
        } | {part: [plain(name)] if name else [] for part, name in self._named.items()}
        self._seen: dict[str, None] = {}
        self.used: dict[str, dict[str, None]] = {}

    @property
    def names(self) -> set[str]:
        """Every field that it looks for, spelt plainly."""
        return {name for names in self._names.values() for name in names}

    @property
    def asking(self) -> set[str]:
        """The fields that can hold the question."""
        return {name.partition(".")[0] for name in self._names["query"] + self._names["messages"]}

    def was_named(self, part: str) -> bool:
        """Whether the user chose its field, or chose to leave it out."""
        return part in self._named

    def task(self, data: Mapping[str, Any], default_id: str) -> Task:
        fields = _flatten(data)
        self._seen |= dict.fromkeys(str(key) for key in data)
        keys = {part: key for part in self._names if (key := self._pick(part, fields))}
        found = {part: fields[key] for part, key in keys.items()}
        for part, key in keys.items():
            self.used.setdefault(part, {})[key] = None

        answer = found.get("answer")
        if _plain(keys.get("answer", "")).endswith("answers"):
            answer = unpacked(answer)
        if data.get("is_impossible") is True and answer is None:  # SQuAD 2
            answer = "unanswerable"
        query = found.get("query")
        chat = unpacked(found.get("messages"))
        if chat is None and is_chat(unpacked(query)):
            chat, query = unpacked(query), None
        query = _joined(query, "the question")
        if "choices" in found and query:
            query, answer = with_choices(query, unpacked(found["choices"]), answer)
        context = _joined(found.get("context"), "the context")
        messages = () if chat is None else parse_messages(chat, context, query)
        if messages:
            query, context = query_and_context(messages)
        if is_blank(query):
            raise self._no_question(data, fields)

        labels = {part: as_text(found.get(part), part).strip() for part in _LABELS}
        return Task(
            task_id=labels["task_id"] or default_id,
            query=query,
            context=context,
            messages=messages,
            answers=tuple(dict.fromkeys(as_texts(answer, "an answer"))),
            rubrics=as_texts(unpacked(found.get("rubrics")), "a rubric", ("rubric_criteria",)),
            group=labels["group"],
            category=labels["category"],
            metadata=_leftovers(data, set(keys.values())),
        )

    def check_named(self) -> None:
        """After the last record: a field that the user named must have been there."""
        for part, name in self._named.items():
            if name and part not in self.used:
                raise BadInput(self._missing(name))

    def _pick(self, part: str, fields: Mapping[str, Any]) -> str | None:
        keys = [
            key
            for name in self._names[part]
            for key, value in fields.items()
            if _plain(key) == name and not is_blank(value)
        ]
        for other in keys[1:]:
            if part not in _LABELS and fields[other] not in (fields[keys[0]], [fields[keys[0]]]):
                raise BadInput(
                    f"both {keys[0]!r} and {other!r} could be the {part};"
                    f" choose with --field {part}=NAME"
                )
        return keys[0] if keys else None

    def _no_question(self, data: Mapping[str, Any], fields: Mapping[str, Any]) -> BadInput:
        if any(_plain(key) in self._names["query"] + self._names["messages"] for key in fields):
            return BadInput("the question is empty")
        if name := self._named.get("query") or self._named.get("messages"):
            return BadInput(self._missing(name))
        return BadInput(
            f"no question among the fields {list(data)!r:.200}; name it with --field query=NAME"
        )

    def _missing(self, name: str) -> str:
        close = difflib.get_close_matches(name, [key for key in self._seen if key != name], 1)
        hint = f"did you mean {close[0]!r}?" if close else f"there are {list(self._seen)!r:.200}"
        return f"nothing in a field named {name!r}; {hint}"


def _parse_named(entries: tuple[str, ...]) -> dict[str, str]:
    named: dict[str, str] = {}
    for entry in entries:
        given, equals, name = entry.partition("=")
        part = _PARTS.get(plain(given))
        if part is None or not equals:
            raise BadInput(f"--field {entry!r} is not PART=NAME; parts: {', '.join(USUAL_NAMES)}")
        if named.setdefault(part, name.strip()) != name.strip():
            raise BadInput(f"--field names two fields for the {part}")
    return named


def _flatten(data: Mapping[str, Any], prefix: str = "", depth: int = 3) -> dict[str, Any]:
    """The fields, and those inside them as `outer.inner`."""
    fields = {}
    for key, value in data.items():
        fields[f"{prefix}{key}"] = value
        inner = unpacked(value) if _plain(key) == "metadata" else value
        if depth and isinstance(inner, Mapping):
            fields |= _flatten(inner, f"{prefix}{key}.", depth - 1)
    return fields


def _joined(value: Any, what: str) -> str:
    return as_text(value, what) if isinstance(value, str) else "\n".join(as_texts(value, what))


def _leftovers(data: Mapping[str, Any], used: set[str]) -> dict[str, Any]:
    """The record's own metadata and its unused fields, for a user's grader."""
    leftovers: dict[str, Any] = {}
    for key, value in data.items():
        if _plain(key) == "metadata" and isinstance(inner := unpacked(value), Mapping):
            leftovers |= inner
        elif key not in used:
            leftovers.setdefault(key, value)
    return leftovers
