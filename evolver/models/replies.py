"""Reads the body of a successful response, of Chat Completions or of Responses."""

from __future__ import annotations

import math
import re
from typing import Any

from evolver.models.messages import ITEMS, fields, objects, tool_call, well_formed
from evolver.models.outcomes import LASTING, Answer, Tokens, Trouble
from evolver.models.request import Finish, Json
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
_MOST_TOKENS = 10**9
_UPSTREAM_COST = "upstream_inference_cost"
# What a provider may want back with the assistant's turn. Strict servers refuse other fields.
_SENT_BACK = (
    "tool_calls",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "thinking_blocks",
    "extra_content",
)


def read_chat(body: Json) -> Answer | Trouble:
    choice = fields(body.get("choices"))
    reason = str(choice.get("finish_reason") or "stop")
    if reason in _CHAT_BROKEN_OFF:
        return Trouble(f"the reply was broken off ({reason})", maybe_billed=True)
    finish = _CHAT_FINISH.get(reason.partition(":")[0])  # as in "content_filter: RECITATION"
    message = fields(choice.get("message"))
    if not message and not finish:
        cause = f"the reply holds no message ({reason})"
        own = Answer(cause, "refused", _tokens(body), body=body)
        doubt_after = LASTING if reason == "stop" else 0.0
        return Trouble(cause, maybe_billed=True, if_own=own, doubt_after=doubt_after)
    return _answer(
        body,
        _text(message.get("content")),
        finish or "stop",
        refusal=_text(message.get("refusal")),
        reasoning=_text(message.get("reasoning_content") or message.get("reasoning")),
        sent_back={name: message[name] for name in _SENT_BACK if message.get(name)},
    )


def read_responses(body: Json) -> Answer | Trouble:
    status = body.get("status") or "completed"
    reason = str(fields(body.get("incomplete_details")).get("reason") or status)
    finish = "stop" if status == "completed" else _INCOMPLETE.get(reason)
    if finish is None:
        return Trouble(f"the reply was broken off ({reason})", maybe_billed=True)
    if not isinstance(body.get("output"), list):
        return Trouble("the reply holds no output", maybe_billed=True)
    items = objects(body["output"])
    messages = [item.get("content") for item in items if item.get("type") == "message"]
    thoughts = [item.get("content") for item in items if item.get("type") == "reasoning"]
    calls = [tool_call(item) for item in items if item.get("type") == "function_call"]
    return _answer(
        body,
        "".join(map(_text, messages)),
        finish,
        refusal="".join(_text(parts, "refusal") for parts in messages if isinstance(parts, list)),
        reasoning="".join(map(_text, thoughts)),
        sent_back={ITEMS: items} | ({"tool_calls": calls} if calls else {}),
    )


def read_embeddings(body: Json, count: int | None) -> Answer | Trouble:
    """With no `count`, the vectors are wanted only as the body holds them."""
    items = objects(body.get("data"))
    if count is None and items:
        return Answer(f"[{len(items)} vector(s)]", "stop", _tokens(body), _cost(body), body=body)
    try:
        items.sort(key=lambda item: item.get("index", 0))
        packed = [pack(item["embedding"]) for item in items]
    except (KeyError, OverflowError, TypeError, ValueError):
        packed = []
    if len(packed) != count or len(set(map(len, packed))) != 1:
        cause = f"the reply does not hold {count or 'any'} vector(s)"
        return Trouble(cause, fatal=True, maybe_billed=True)
    return Answer("\n".join(packed), "stop", _tokens(body), _cost(body))


def _text(content: object, key: str = "text") -> str:
    parts = [fields(part).get(key) for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))


def _answer(
    body: Json, text: str, finish: Finish, *, refusal: str, reasoning: str, sent_back: Json
) -> Answer | Trouble:
    calls = "tool_calls" in sent_back
    wrote = bool(text.strip() or refusal or reasoning or calls)
    if refusal or finish == "refused":
        text, finish = refusal or "The provider's content filter withheld the reply.", "refused"
    elif not reasoning:
        text = _without_reasoning(text)
    text, tokens = well_formed(text), _tokens(body)
    counted = tokens.prompt if tokens else 0
    if wrote and tokens and not tokens.completion:
        tokens = None  # half a count is only a floor
    message = {"role": "assistant", "content": None if calls and not text else text, **sent_back}
    answer = Answer(text, finish, tokens, _cost(body), message, body, counted_prompt=counted)
    if finish == "stop" and not wrote and tokens is None:  # what a proxy in trouble sends
        cause, said_free = "the reply is empty and has no usage", bool(body.get("usage"))
        return Trouble(cause, maybe_billed=not said_free, if_own=answer, doubt_after=LASTING)
    return answer


def _without_reasoning(text: str) -> str:
    if opened := _OPENS_THOUGHT.match(text):
        return text.partition(f"</{opened[1]}>")[2].lstrip()
    # A chat template may supply the opening tag. One further on shows text about such tags.
    closed = _CLOSES_THOUGHT.search(text) if "</think>" in text else None
    if closed and "<think>" not in text[: closed.start()]:
        return text[closed.end() :].lstrip()
    return text


def dollars(value: object) -> float | None:
    """An amount that a server names, if it is one."""
    try:
        amount = float(str(value))
    except ValueError:
        return None
    return amount if 0 <= amount < math.inf else None


def _cost(body: Json) -> float | None:
    usage = fields(body.get("usage"))
    cost = dollars(usage.get("cost"))
    if cost is not None and usage.get("is_byok"):  # the router's fee, beside the provider's bill
        return cost + (dollars(fields(usage.get("cost_details")).get(_UPSTREAM_COST)) or 0.0)
    return cost


def _tokens(body: Json) -> Tokens | None:
    usage = fields(body.get("usage"))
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
