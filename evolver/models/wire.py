"""The server's side of OpenAI's formats: whole replies, and the same replies as streams."""

from __future__ import annotations

import json
import struct
import time
from collections.abc import Iterator, Sequence
from typing import Any

from archive.usage import Usage
from evolver.models.messages import fields, objects
from evolver.models.request import Json
from evolver.models.vectors import Embedding

# The field of an item or a part that a stream spells out, and the name of its events.
_STREAMED = {
    "output_text": ("text", "output_text"),
    "refusal": ("refusal", "refusal"),
    "function_call": ("arguments", "function_call_arguments"),
}


def chat_body(name: str, model: str, text: str, usage: Usage, cut_off: bool = False) -> Json:
    message = {"role": "assistant", "content": text}
    tokens = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
    choice = {"index": 0, "message": message, "finish_reason": "length" if cut_off else "stop"}
    return {
        "id": f"chatcmpl-{name}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [choice],
        "usage": {**tokens, "total_tokens": usage.tokens},
    }


def responses_body(name: str, model: str, text: str, usage: Usage, cut_off: bool = False) -> Json:
    status = "incomplete" if cut_off else "completed"
    part = {"type": "output_text", "text": text, "annotations": []}
    message = {"type": "message", "id": f"msg_{name}", "status": status, "role": "assistant"}
    return {
        "id": f"resp_{name}",
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
        "output": [{**message, "content": [part]}],
        "parallel_tool_calls": False,
        "tool_choice": "none",
        "tools": [],
        "usage": {
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": usage.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.tokens,
        },
    }


def embeddings_body(vectors: Sequence[Embedding], usage: Usage, encoding: object) -> Json:
    def spelt(vector: Embedding) -> object:
        if encoding == "base64":
            return vector.packed
        return list(struct.unpack(f"<{vector.dimensions}f", vector.data))

    return {
        "object": "list",
        "model": vectors[0].model if vectors else "",
        "data": [
            {"object": "embedding", "index": index, "embedding": spelt(vector)}
            for index, vector in enumerate(vectors)
        ],
        "usage": {"prompt_tokens": usage.prompt_tokens, "total_tokens": usage.tokens},
    }


def error_body(kind: str, message: str) -> Json:
    return {"error": {"message": message, "type": kind, "code": kind}}


def chat_stream(body: Json, asked: Json) -> str:
    """A whole Chat reply as server-sent events. `asked` is the request's body."""
    head = {name: value for name, value in body.items() if name not in ("choices", "usage")}
    chunks: list[Json] = []
    for index, choice in enumerate(objects(body.get("choices"))):
        delta = {"role": "assistant", **fields(choice.get("message"))}
        if calls := objects(delta.pop("tool_calls", None)):
            delta["tool_calls"] = [{**call, "index": place} for place, call in enumerate(calls)]
        first = {"delta": delta, "logprobs": choice.get("logprobs"), "finish_reason": None}
        last: Json = {"delta": {}, "finish_reason": choice.get("finish_reason") or "stop"}
        chunks += [{"choices": [{"index": index, **part}]} for part in (first, last)]
    if fields(asked.get("stream_options")).get("include_usage"):
        chunks.append({"choices": [], "usage": body.get("usage")})
    events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    return "".join(f"data: {event}\n\n" for event in (*events, "[DONE]"))


def responses_stream(body: Json) -> str:
    """A whole Responses reply as server-sent events."""
    return "".join(
        f"event: response.{kind}\n"
        f"data: {json.dumps({'type': f'response.{kind}', 'sequence_number': number, **event})}\n\n"
        for number, (kind, event) in enumerate(_events(body))
    )


def _events(body: Json) -> Iterator[tuple[str, Json]]:
    begun: Json = {"response": {**body, "status": "in_progress", "output": [], "usage": None}}
    yield from (("created", begun), ("in_progress", begun))
    for index, item in enumerate(objects(body.get("output"))):
        where = {"output_index": index, "item_id": item.get("id")}
        is_message = item.get("type") == "message"
        empty = {**item, "content": []} if is_message else _emptied(item)
        yield "output_item.added", {"output_index": index, "item": empty}
        yield from _spelt_out(item, where)
        for place, part in enumerate(objects(item.get("content")) if is_message else ()):
            within = {**where, "content_index": place}
            yield "content_part.added", {**within, "part": _emptied(part)}
            yield from _spelt_out(part, {**within, "logprobs": []})
            yield "content_part.done", {**within, "part": part}
        yield "output_item.done", {"output_index": index, "item": item}
    yield "incomplete" if body.get("status") == "incomplete" else "completed", {"response": body}


def _emptied(piece: Json) -> Json:
    streamed = _STREAMED.get(str(piece.get("type")))
    return {**piece, streamed[0]: ""} if streamed else piece


def _spelt_out(piece: Json, where: dict[str, Any]) -> Iterator[tuple[str, Json]]:
    if streamed := _STREAMED.get(str(piece.get("type"))):
        field, kind = streamed
        yield f"{kind}.delta", {**where, "delta": piece.get(field)}
        named = {"name": piece["name"]} if "name" in piece else {}
        yield f"{kind}.done", {**where, **named, field: piece.get(field)}
