"""Chat messages, and the query and the context that they amount to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from evolver.errors import BadInput
from evolver.tasks.values import as_text

LONG_MESSAGE = 4_000  # characters; past this the last message is taken to hold the document
_KEPT_AT_EACH_END = 1_500
_GAP = "\n[... the whole message is in the context ...]\n"
_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant"}

Messages = Sequence[Mapping[str, str]]


def is_chat(value: Any) -> bool:
    first = value[0] if isinstance(value, list | tuple) and value else None
    return isinstance(first, Mapping) and any(str(key).lower() == "role" for key in first)


def parse_messages(value: Any, context: str = "", query: str = "") -> tuple[dict[str, str], ...]:
    """A `context` or a `query` given beside the messages joins them, so that nothing is dropped."""
    if not isinstance(value, list | tuple) or not value:
        raise BadInput("messages must be a list of objects with a role and a content")
    messages = [_message(item, number) for number, item in enumerate(value, 1)]
    if context and not any(context in message["content"] for message in messages):
        messages.insert(0, {"role": "system", "content": context})
    if query and not any(query in message["content"] for message in messages):
        messages.append({"role": "user", "content": query})
    return tuple(messages)


def query_and_context(messages: Messages) -> tuple[str, str]:
    """The query is the last user message, and the context is all the rest with its roles."""
    users = [index for index, message in enumerate(messages) if message["role"] == "user"]
    last = users[-1] if users else len(messages) - 1
    query = messages[last]["content"]
    if len(query) > LONG_MESSAGE:
        return query[:_KEPT_AT_EACH_END] + _GAP + query[-_KEPT_AT_EACH_END:], transcript(messages)
    return query, transcript([*messages[:last], *messages[last + 1 :]])


def transcript(messages: Messages) -> str:
    return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)


def _message(item: Any, number: int) -> dict[str, str]:
    fields = {str(k).lower(): v for k, v in item.items()} if isinstance(item, Mapping) else {}
    role = fields.get("role")
    if not isinstance(role, str) or not role.strip() or "content" not in fields:
        raise BadInput(f"message {number} needs a role and a content")
    role = as_text(role, "a role").strip().lower()
    content = fields["content"]
    parts = content if isinstance(content, list | tuple) else [content]
    return {"role": _ROLES.get(role, role), "content": "\n".join(_part(p, number) for p in parts)}


def _part(part: Any, number: int) -> str:
    text = part.get("text", part) if isinstance(part, Mapping) else part
    if isinstance(text, str | int | float | None):
        return as_text(text, "a message")
    kind = part.get("type", "an object") if isinstance(part, Mapping) else "a list"
    raise BadInput(f"message {number} has a part that is not text: {kind!r:.40}")
