"""Whole messages: their text, their size, and the two APIs' spellings of them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from evolver.models.request import Json, Request

ITEMS = "response_items"  # in a message: the output of Responses, which goes back as it came
_SURROGATE = re.compile("[\ud800-\udfff]")
_TEXT_PARTS = ("text", "input_text", "output_text")


def fields(value: object) -> dict[str, Any]:
    """A JSON object, or the first of a list. Anything else has no fields."""
    if isinstance(value, list) and value:
        value = value[0]
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[dict[str, Any]]:
    """The objects in a JSON list."""
    items = value if isinstance(value, list | tuple) else ()
    return [item for item in items if isinstance(item, dict)]


def well_formed(text: str) -> str:
    """Lone surrogates are no Unicode: servers refuse them, and nothing can print them."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def size(text: str) -> int:
    """Bytes of UTF-8. No token is shorter than a byte, in any language."""
    return len(text.encode("utf-8", "surrogatepass"))


def as_text(message: Json) -> str:
    """For a reader: an image is `[image_url]`, and a tool call is `[calls NAME(ARGUMENTS)]`."""
    content = message.get("content")
    lines = [content] if isinstance(content, str) else list(map(_part_as_text, objects(content)))
    for call in objects(message.get("tool_calls")):
        function = fields(call.get("function"))
        lines.append(f"[calls {function.get('name')}({function.get('arguments') or ''})]")
    return "\n".join(filter(None, lines))


def _part_as_text(part: Json) -> str:
    kind = part.get("type")
    return str(part.get("text")) if kind in _TEXT_PARTS else f"[{kind}]"


def transcript(request: Request) -> list[dict[str, str]]:
    """Any request's messages, as role and text."""
    if request.plain:
        return [dict(message) for message in request.messages]
    body, messages = request.fields, request.messages
    if request.raw == "chat":
        messages = objects(body.get("messages"))
    elif request.raw == "responses":
        messages = from_responses(body)
    elif request.raw:
        given = body.get("input")
        texts = given if isinstance(given, list) else [given]
        messages = [{"content": text if isinstance(text, str) else "[tokens]"} for text in texts]
    return [{"role": str(m.get("role", "user")), "content": as_text(m)} for m in messages]


def from_responses(body: Json) -> list[Json]:
    """The instructions and input of a Responses request, as Chat's messages."""
    given = body.get("input")
    messages: list[Json] = []
    if instructions := body.get("instructions"):
        messages.append({"role": "system", "content": instructions})
    for item in [{"role": "user", "content": given}] if isinstance(given, str) else objects(given):
        if item.get("type") == "function_call":
            messages.append({"role": "assistant", "tool_calls": [tool_call(item)]})
        elif item.get("type") == "function_call_output":
            result = {"tool_call_id": item.get("call_id"), "content": item.get("output")}
            messages.append({"role": "tool", **result})
        elif "role" in item:
            content = item.get("content")
            if isinstance(content, list):
                content = [
                    {"type": "text", "text": p.get("text")} if p.get("type") in _TEXT_PARTS else p
                    for p in objects(content)
                ]
            messages.append({"role": item["role"], "content": content})
    return messages


def tool_call(item: Json) -> dict[str, Any]:
    """A `function_call` item of Responses, as Chat spells it."""
    function = {"name": item.get("name"), "arguments": item.get("arguments")}
    return {"id": item.get("call_id"), "type": "function", "function": function}


def chat_messages(messages: Sequence[Json]) -> list[Json]:
    return [{name: value for name, value in m.items() if name != ITEMS} for m in messages]


def responses_input(messages: Sequence[Json]) -> list[Json]:
    return [item for message in messages for item in _items(message)]


def _items(message: Json) -> Iterator[Json]:
    if message.get(ITEMS):
        yield from objects(message[ITEMS])
        return
    role, content = message.get("role"), message.get("content")
    if isinstance(content, list):
        content = [_input_part(part, role) for part in objects(content)]
    if role == "tool":
        result = {"call_id": message.get("tool_call_id"), "output": content or ""}
        yield {"type": "function_call_output", **result}
        return
    calls = objects(message.get("tool_calls"))
    if content or not calls:
        yield {"role": role, "content": content or ""}
    for call in calls:
        yield {"type": "function_call", "call_id": call.get("id"), **fields(call.get("function"))}


def _input_part(part: Json, role: object) -> Json:
    match part:
        case {"type": "text", "text": text}:
            return {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        case {"type": "image_url", "image_url": image}:
            url, detail = fields(image).get("url", image), fields(image).get("detail", "auto")
            return {"type": "input_image", "image_url": url, "detail": detail}
        case {"type": "file", "file": file}:
            return {"type": "input_file", **fields(file)}
    return part


def responses_fields(given: Json) -> dict[str, Any]:
    """Chat's fields as Responses spells them. Those that have one spelling pass unchanged."""
    body = dict(given)
    if "tools" in body:
        # Chat's functions are not strict unless they say so; those of Responses are.
        body["tools"] = [
            {"strict": False, **_flat(tool)} if "function" in tool else tool
            for tool in objects(body["tools"])
        ]
    if isinstance(choice := body.get("tool_choice"), dict):
        body["tool_choice"] = _flat(choice)
    if form := body.pop("response_format", None):
        body["text"] = {**fields(body.get("text")), "format": _flat(fields(form))}
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = {**fields(body.get("reasoning")), "effort": effort}
    return body


def _flat(value: Json) -> dict[str, Any]:
    """`{"type": T, T: {...}}` becomes `{"type": T, ...}`."""
    kind = str(value.get("type"))
    return {name: item for name, item in value.items() if name != kind} | fields(value.get(kind))


def sendable(body: Json) -> dict[str, Any]:
    """With every string in it well formed. Raises `ValueError` for a number that JSON lacks."""
    text = json.dumps(body, ensure_ascii=False, allow_nan=False)
    return dict(body) if (mended := well_formed(text)) == text else fields(json.loads(mended))
