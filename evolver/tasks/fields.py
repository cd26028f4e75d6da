"""The task that a record makes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from evolver.errors import BadInput
from evolver.tasks.chat import (
    is_chat,
    parse_messages,
    query_and_context,
    text_of,
    transcript,
    without_reply,
)
from evolver.tasks.choices import Choices, Convention, parse_choices
from evolver.tasks.layout import Fields, Layout, mark_of
from evolver.tasks.names import INSTRUCTED, PAIRED
from evolver.tasks.record import plain
from evolver.tasks.task import Task
from evolver.tasks.values import as_answers, as_json, as_text, as_texts, is_blank, unpacked

_LABELS = ("task_id", "group", "category")  # the first name wins; for the rest, two are ambiguous
_TEXT_KEYS = ("text", "stem")


class FieldMap:
    """Makes tasks of a file's records, and remembers in `used` which fields it took for what."""

    def __init__(
        self, named: tuple[str, ...] = (), records: Sequence[Mapping[str, Any]] = ()
    ) -> None:
        every = [Fields(data) for data in records]
        self.layout = Layout(named, every)
        self.used: dict[str, dict[str, None]] = {}
        examples = []
        for fields in every:
            with suppress(BadInput):  # `task` raises it again, where the line is known
                if choices := self._choices(fields):
                    examples.append((choices, self._answer(fields)))
        self.convention = Convention(examples, any_of="any_of" in self.layout.named)

    def task(self, data: Mapping[str, Any], default_id: str) -> Task:
        fields = Fields(data)
        query, chat = self._query(fields), unpacked(self._value("messages", fields))
        if not isinstance(query, str):
            query, chat = "", query if chat is None else chat
        answer = self._answer(fields)
        if data.get("is_impossible") is True and answer is None:  # SQuAD 2
            answer = "unanswerable"
        rubrics = unpacked(self._value("rubrics", fields))
        context = self._context(fields, query)
        choices = self._choices(fields)
        if choices and query:
            query = choices.after(query)
        messages: tuple[dict[str, Any], ...] = ()
        if chat is not None:
            messages, reply = without_reply(parse_messages(chat, context, query, media=True))
            if choices and not query:
                messages = _with_options(messages, choices)
            query, context = query_and_context(messages)
            if answer is None and rubrics is None and reply:
                self._use("answer", ["the last assistant turn"])
                answer = reply
        if is_blank(query):
            raise self._no_question(data, fields)
        if choices:
            answer = self.convention.answers(choices, answer)

        labels = {part: as_text(self._value(part, fields), part).strip() for part in _LABELS}
        return Task(
            task_id=labels["task_id"] or default_id,
            query=query,
            context=context,
            messages=messages,
            answers=as_answers(answer),
            rubrics=as_texts(rubrics, "a rubric", ("rubric_criteria",)),
            group=labels["group"],
            category=labels["category"],
            metadata=self._leftovers(data, fields),
        )

    def _keys(self, part: str, fields: Fields) -> list[str]:
        keys = fields.find(self.layout.names[part])
        return keys if part in self.layout.joined else keys[:1]

    def _use(self, part: str, keys: list[str]) -> None:
        if keys:
            self.used.setdefault(part, {}).update(dict.fromkeys(keys))

    def _value(self, part: str, fields: Fields) -> Any:
        keys = fields.find(self.layout.names[part])
        if not keys:
            return None
        if part in self.layout.joined:
            self._use(part, keys)
            values = [fields.values[key] for key in keys]
            return [_text(v, part) for v in values] if part in ("query", "context") else values
        if part not in _LABELS:
            _check_one_meaning(part, keys, fields)
        self._use(part, keys[:1])
        return fields.values[keys[0]]

    def _query(self, fields: Fields) -> Any:
        """Text, or a chat."""
        if pair := self._question_in_two(fields):
            self._use("query", pair)
            first, second = (_text(fields.values[key], "the question") for key in pair)
            if plain(pair[0]) in PAIRED:
                return f"{pair[0]}: {first}\n{pair[1]}: {second}"
            return second if first in second else f"{first}\n\n{second}"
        query = self._value("query", fields)
        return unpacked(query) if is_chat(unpacked(query)) else _text(query, "the question")

    def _question_in_two(self, fields: Fields) -> list[str]:
        """The keys of an instruction and its input, or of a premise and its hypothesis."""
        keys = fields.find(self.layout.names["query"])
        named = "query" in self.layout.named
        if "query" in self.layout.joined or len(keys) > 2:
            return []
        for key in keys:
            name = plain(key)
            after = [PAIRED[name]] if name in PAIRED else INSTRUCTED.get(name, ())
            if named and name not in PAIRED:  # the name may have been given to rule the other out
                wanted = name == "instruction" and self.layout.named.get("context") != ""
                after = ["input"] if wanted else []
            for other in fields.find(filter(self.layout.is_free, after)):
                first, second = fields.values[key], fields.values[other]
                if {key, other} >= set(keys) and first != second and not is_chat(unpacked(second)):
                    return [key, other]
        return []

    def _context(self, fields: Fields, query: str) -> str:
        context = _text(self._value("context", fields), "the context")
        extra = [
            key
            for key in fields.find([*self.layout.system, *self.layout.passage])
            if isinstance(text := fields.values[key], str) and text not in context + query
            if not query or query.partition("\n")[0] not in text  # a whole prompt, with its answer
        ]
        self._use("context", extra)
        return "\n\n".join(filter(None, (*(_text(fields.values[k], k) for k in extra), context)))

    def _choices(self, fields: Fields) -> Choices | None:
        value = self._value("choices", fields)
        if value is None:
            return None
        if "choices" not in self.layout.joined:
            return parse_choices(value)
        columns = self.layout.names["choices"]
        marks = [mark_of(column) for column in columns]
        return parse_choices(list(map(fields.get, columns)), marks if all(marks) else ())

    def _answer(self, fields: Fields) -> Any:
        answer = self._value("answer", fields)
        if any(plain(key).endswith("answers") for key in self._keys("answer", fields)):
            answer = unpacked(answer)
            if isinstance(answer, list):  # here an object with a text is an annotated answer
                answer = [a.get("text", a) if isinstance(a, Mapping) else a for a in answer]
        if is_chat(answer):
            answer = text_of(parse_messages(answer)[-1])
        return answer

    def _no_question(self, data: Mapping[str, Any], fields: Fields) -> BadInput:
        asking = self.layout.names["query"] + self.layout.names["messages"]
        if any(plain(key) in asking for key in fields.values):
            return BadInput("the question is empty")
        return BadInput(
            f"no question among the fields {list(data)!r:.200}; name it with --field query=NAME,"
            " or in a table with no header by position, as in --field query=1"
        )

    def _leftovers(self, data: Mapping[str, Any], fields: Fields) -> dict[str, Any]:
        """For a user's grader: the record's own metadata, and fields without a usual name."""
        parts = self.layout.names.keys() - self.layout.spare - {"split"}
        used = {key for part in parts for key in self._keys(part, fields)}
        leftovers: dict[str, Any] = {}
        for key, value in data.items():
            if plain(key) == "metadata" and isinstance(inner := unpacked(value), Mapping):
                leftovers |= inner
            elif key not in used:
                leftovers.setdefault(key, value)
        return leftovers


def _with_options(
    messages: tuple[dict[str, Any], ...], choices: Choices
) -> tuple[dict[str, Any], ...]:
    """With the options after the last message, unless the chat lists them already."""
    if all(text in transcript(messages) for text in choices.texts):
        return messages
    content = messages[-1]["content"]
    if isinstance(content, str):
        content = choices.after(content)
    else:
        content = [*content, {"type": "text", "text": choices.after("").lstrip()}]
    return (*messages[:-1], {**messages[-1], "content": content})


def _check_one_meaning(part: str, keys: list[str], fields: Fields) -> None:
    first = fields.values[keys[0]]
    for other in keys[1:]:
        if fields.values[other] not in (first, [first]):
            raise BadInput(
                f"both {keys[0]!r} and {other!r} could be the {part};"
                f" choose with --field {part}=NAME"
            )


def _text(value: Any, what: str) -> str:
    """A list of texts is shown line by line, and a table or an object as JSON."""
    if isinstance(value, str):
        return as_text(value, what)
    try:
        return "\n".join(as_texts(value, what, _TEXT_KEYS))
    except BadInput:
        return as_json(value, what)
