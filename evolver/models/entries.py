"""A call as the journal keeps it. Replies are read from that, so a resumed one is the same."""

from __future__ import annotations

from typing import Any, cast

from archive.calls import Call
from archive.hashing import digest
from archive.usage import Usage
from evolver.models.messages import as_text, transcript
from evolver.models.outcomes import Answer
from evolver.models.request import Finish, Json, Reply, Request
from evolver.models.routes import Redactor


def key_of(request: Request, model: str, cap: int, extra: Json) -> str:
    """`extra` holds the role's own fields. What a request does not use is no part of its key."""
    messages = [dict(message) for message in request.messages]
    more = {"fields": dict(request.fields), "raw": request.raw, "extra": dict(extra)}
    rest = [more] if any(more.values()) else []
    temperature = float(request.temperature)
    return digest(request.role, model, cap, messages, temperature, request.salt, *rest)


def call_of(
    key: str, model: str, request: Request, answer: Answer, usage: Usage, redact: Redactor
) -> Call:
    from_provider = answer.finish in ("refused", "overflow")
    shown = text = redact.line(answer.text) if from_provider else redact.text(answer.text)
    sent = received = None
    if not request.plain:
        messages = {} if request.raw else {"messages": [dict(m) for m in request.messages]}
        sent = redact.data(messages | dict(request.fields))
        received = {"text": text, "message": redact.data(answer.message)}
        if request.raw:
            received |= {"body": redact.data(answer.body), "status": answer.status}
        shown = as_text({**(received["message"] or {}), "content": text})
    return Call(
        key=key,
        role=request.role,
        model=model,
        messages=[{**m, "content": redact.text(m["content"])} for m in transcript(request)],
        temperature=request.temperature,
        reply=shown,
        finish=answer.finish,
        usage=usage,
        sent=sent,
        received=received,
    )


def reply_of(key: str, text: str, finish: str, usage: Usage, received: Json | None) -> Reply:
    whole: dict[str, Any] = {"text": text, **(received or {})}
    whole["message"] = whole.get("message") or {"role": "assistant", "content": whole["text"]}
    return Reply(key=key, finish=cast(Finish, finish), usage=usage, **whole)
