"""Reads the body of a successful response, of Chat Completions or of Responses."""

from __future__ import annotations

import re
from typing import Any

from evolver.models.outcomes import Answer, Tokens, Trouble
from evolver.models.request import Finish
from evolver.models.vectors import pack

_CHAT_FINISH: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refused",
    "refusal": "refused",
}
_CHAT_BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource")
_INCOMPLETE: dict[str, Finish] = {
    "max_output_tokens": "length",
    "max_messages": "length",
    "reasoning_deadline_exceeded": "length",
    "content_filter": "refused",
}
_OPENS_THOUGHT = re.compile(r"\s*<(think|thinking)>")
_CLOSES_THOUGHT = re.compile(r"""(?<!["'`])</think>|</think>(?!["'`])""")  # not one in quotes
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_TOKENS = 10**9


def well_formed(text: str) -> str:
    """Lone surrogates are no Unicode: servers refuse them, and nothing can print them."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def size(text: str) -> int:
    """Bytes of UTF-8. No token is shorter than a byte, in any language."""
    return len(text.encode("utf-8", "surrogatepass"))


def fields(value: object) -> dict[str, Any]:
    """A JSON object, or the first of a list. Anything else has no fields."""
    if isinstance(value, list) and value:
        value = value[0]
    return value if isinstance(value, dict) else {}


def read_chat(body: dict[str, Any]) -> Answer | Trouble:
    choice = fields(body.get("choices"))
    reason = str(choice.get("finish_reason"))
    if reason in _CHAT_BROKEN_OFF:
        return Trouble(f"the reply was broken off ({reason})", maybe_billed=True)
    message = fields(choice.get("message"))
    if not message and reason not in _CHAT_FINISH:
        return Trouble("the reply holds no message", maybe_billed=True)
    return _answer(
        body,
        _text(message.get("content")),
        _CHAT_FINISH.get(reason, "stop"),
        refusal=_text(message.get("refusal")),
        reasoning=_text(message.get("reasoning_content") or message.get("reasoning")),
    )


def read_responses(body: dict[str, Any]) -> Answer | Trouble:
    status = body.get("status") or "completed"
    reason = str(fields(body.get("incomplete_details")).get("reason") or status)
    finish = "stop" if status == "completed" else _INCOMPLETE.get(reason)
    if finish is None:
        return Trouble(f"the reply was broken off ({reason})", maybe_billed=True)
    if not isinstance(body.get("output"), list):
        return Trouble("the reply holds no output", maybe_billed=True)
    items = [fields(item) for item in body["output"]]
    messages = [item.get("content") for item in items if item.get("type") == "message"]
    thoughts = [item.get("content") for item in items if item.get("type") == "reasoning"]
    return _answer(
        body,
        "".join(map(_text, messages)),
        finish,
        refusal="".join(_text(parts, "refusal") for parts in messages if isinstance(parts, list)),
        reasoning="".join(map(_text, thoughts)),
    )


def read_embeddings(body: dict[str, Any], count: int) -> Answer | Trouble:
    try:
        items = sorted(body["data"], key=lambda item: item.get("index", 0))
        packed = [pack(item["embedding"]) for item in items]
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        packed = []
    if len(packed) != count or len(set(map(len, packed))) != 1:
        return Trouble(f"the reply does not hold {count} vector(s)", fatal=True, maybe_billed=True)
    return Answer("\n".join(packed), "stop", _tokens(fields(body.get("usage"))))


def _text(content: object, key: str = "text") -> str:
    parts = [fields(part).get(key) for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))


def _answer(
    body: dict[str, Any], text: str, finish: Finish, *, refusal: str, reasoning: str
) -> Answer:
    written = size(text) + size(refusal) + size(reasoning)
    if refusal or finish == "refused":
        text, finish = refusal or "The provider's content filter withheld the reply.", "refused"
    elif not reasoning:
        text = _without_reasoning(text)
    return Answer(well_formed(text), finish, _tokens(fields(body.get("usage"))), written)


def _without_reasoning(text: str) -> str:
    if opened := _OPENS_THOUGHT.match(text):
        return text.partition(f"</{opened[1]}>")[2].lstrip()
    # A chat template may supply the opening tag. One further on shows text about such tags.
    closed = _CLOSES_THOUGHT.search(text) if "</think>" in text else None
    if closed and "<think>" not in text[: closed.start()]:
        return text[closed.end() :].lstrip()
    return text


def _tokens(usage: dict[str, Any]) -> Tokens | None:
    prompt = _count(usage, "prompt_tokens") or _count(usage, "input_tokens")
    completion = _count(usage, "completion_tokens") or _count(usage, "output_tokens")
    # Gemini counts thinking in the total alone.
    completion = max(completion, _count(usage, "total_tokens") - prompt)
    if not prompt and not _count(usage, "total_tokens"):
        return None
    details = fields(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    return Tokens(
        prompt, completion, _count(details, "cached_tokens"), _count(details, "cache_write_tokens")
    )


def _count(usage: dict[str, Any], name: str) -> int:
    value = usage.get(name)
    return int(value) if isinstance(value, int | float) and 0 < value < _MOST_TOKENS else 0
