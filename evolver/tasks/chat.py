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

_KEYS = {"from": "role", "value": "content"}  # as ShareGPT has them

Messages = Sequence[Mapping[str, Any]]


def is_chat(value: Any) -> bool:
    first = value[0] if isinstance(value, list | tuple) and value else None
    return isinstance(first, Mapping) and (
        any(str(key).lower() == "role" for key in first) or _KEYS.keys() <= first.keys()
    )


def parse_messages(
    value: Any, context: str = "", query: str = "", *, media: bool = False
) -> tuple[dict[str, Any], ...]:
    """A `context` or a `query` given beside the messages joins them, so that nothing is dropped.

    Parts of text become one text. With `media`, a content that has other parts stays whole.
    """
    if not isinstance(value, list | tuple) or not value:
        raise BadInput("messages must be a list of objects with a role and a content")
    messages = [_message(item, number, media) for number, item in enumerate(value, 1)]
    if context and not any(context in text_of(message) for message in messages):
        messages.insert(0, {"role": "system", "content": context})
    if query and not any(query in text_of(message) for message in messages):
        messages.append({"role": "user", "content": query})
    return tuple(messages)


def without_reply(
    messages: tuple[dict[str, Any], ...],
) -> tuple[tuple[dict[str, Any], ...], str]:
    """The chat without the assistant's turns at its end, and the text of the last of those."""
    asked = list(messages)
    while asked and asked[-1]["role"] == "assistant":
        asked.pop()
    if not asked:
        raise BadInput("the messages hold only the assistant's turns, and none of the user's")
    return tuple(asked), text_of(messages[-1]) if len(asked) < len(messages) else ""


def text_of(message: Mapping[str, Any]) -> str:
    """Its text, in which any other part leaves a mark such as `[image_url]`."""
    content = message["content"]
    if isinstance(content, str):
        return content
    return "\n".join(f"[{p['type']}]" if _is_media(p) else p["text"] for p in content)


def has_media(messages: Messages) -> bool:
    return any(not isinstance(message["content"], str) for message in messages)


def query_and_context(messages: Messages) -> tuple[str, str]:
    """The query is the last user message, and the context is all the rest with its roles."""
    users = [index for index, message in enumerate(messages) if message["role"] == "user"]
    last = users[-1] if users else len(messages) - 1
    query = text_of(messages[last])
    if len(query) > LONG_MESSAGE:
        return query[:_KEPT_AT_EACH_END] + _GAP + query[-_KEPT_AT_EACH_END:], transcript(messages)
    return query, transcript([*messages[:last], *messages[last + 1 :]])


def transcript(messages: Messages) -> str:
    return "\n\n".join(f"[{message['role']}]\n{text_of(message)}" for message in messages)


def _message(item: Any, number: int, media: bool) -> dict[str, Any]:
    fields = {str(k).lower(): v for k, v in item.items()} if isinstance(item, Mapping) else {}
    fields = {usual: fields[key] for key, usual in _KEYS.items() if key in fields} | fields
    role = fields.get("role")
    if not isinstance(role, str) or not role.strip() or "content" not in fields:
        raise BadInput(f"message {number} needs a role and a content")
    role = as_text(role, "a role").strip().lower()
    content = fields["content"]
    parts = [_filled(p) for p in (content if isinstance(content, list | tuple) else [content])]
    if media and any(map(_is_media, parts)):
        content = [p if _is_media(p) else {"type": "text", "text": _text(p, number)} for p in parts]
    else:
        content = "\n".join(_text(part, number) for part in parts)
    return {"role": _ROLES.get(role, role), "content": content}


def _filled(part: Any) -> Any:
    """Parquet gives every part the keys of all, with nulls in those that it lacks."""
    if not isinstance(part, Mapping) or part.get("type", "text") == "text":
        return part
    return {key: value for key, value in part.items() if value is not None}


def _is_media(part: Any) -> bool:
    """A part that has only its type stands for something that is kept elsewhere."""
    return isinstance(part, Mapping) and "text" not in part and "type" in part and len(part) > 1


def _text(part: Any, number: int) -> str:
    text = part.get("text", part) if isinstance(part, Mapping) else part
    if isinstance(text, str | int | float | None):
        return as_text(text, "a message")
    kind = part.get("type", "an object") if isinstance(part, Mapping) else "a list"
    raise BadInput(f"message {number} has a part that is not text: {kind!r:.40}")
