"""A protocol behind OpenAI's Chat Completions API."""

from __future__ import annotations

import json
import secrets
import time
from dataclasses import dataclass
from typing import Any

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from archive.usage import Usage
from evolver.errors import BadInput, BudgetExhausted, EvolverError, NoAnswer
from evolver.loopback import names_loopback
from evolver.serving.answerer import Answerer, Question
from evolver.webserver import RequestTooLarge, json_body
from sandbox import SandboxError

_UNSUPPORTED = ("tools", "functions", "audio")
_FAILURES: dict[type[Exception], tuple[int, str]] = {
    RequestTooLarge: (413, "request_too_large"),
    BadInput: (400, "invalid_request_error"),
    NoAnswer: (422, "no_answer"),  # not a 5xx, which clients would send again to the same end
    BudgetExhausted: (429, "insufficient_quota"),
    EvolverError: (502, "upstream_error"),
    SandboxError: (503, "server_error"),
}


@dataclass(frozen=True, kw_only=True)
class Limits:
    key: str | None
    request_bytes: int
    queue: int  # requests being answered or waiting for their turn


class _Refusal(Exception):
    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status, self.kind = status, kind


class Endpoint:
    def __init__(self, answerer: Answerer, name: str, limits: Limits) -> None:
        self._answerer = answerer
        self._name = name
        self._limits = limits
        self._under_way = 0
        self.app = Starlette(
            routes=[
                Route("/v1/models", self._models),
                Route("/v1/chat/completions", self._complete, methods=["POST"]),
            ],
            exception_handlers=dict.fromkeys((_Refusal, ClientDisconnect, *_FAILURES), _error),
        )

    async def _models(self, request: Request) -> Response:
        self._admit(request)
        model = {"id": self._name, "object": "model", "created": 0, "owned_by": "evolver"}
        return _json({"object": "list", "data": [model]})

    async def _complete(self, request: Request) -> Response:
        self._admit(request)
        if self._under_way >= self._limits.queue:
            raise _Refusal(429, "rate_limit_exceeded", "the queue is full: try again shortly")
        self._under_way += 1
        try:
            body = await self._read(request)
            text, usage = await self._answerer.answer(Question.from_chat(body.get("messages")))
        finally:
            self._under_way -= 1
        head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": self._name,
        }
        message = {"role": "assistant", "content": text}
        if body.get("stream"):
            return _stream(head, message, usage if _wants_usage(body) else None)
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return _json({**head, "object": "chat.completion", "choices": [choice], **_usage(usage)})

    def _admit(self, request: Request) -> None:
        if key := self._limits.key:
            given = request.headers.get("authorization", "").encode()
            if not secrets.compare_digest(given, f"Bearer {key}".encode()):
                raise _Refusal(401, "invalid_api_key", "the API key is missing or wrong")
        # With no key, a web page must not be able to spend the owner's tokens.
        elif "origin" in request.headers or not names_loopback(request.headers.get("host", "")):
            raise _Refusal(403, "forbidden", "without a key, only local programs may call")

    async def _read(self, request: Request) -> dict[str, Any]:
        body = await json_body(request, self._limits.request_bytes)
        if not isinstance(body, dict):
            raise BadInput("the request's body must be a JSON object")
        if body.get("n") not in (None, 1):
            raise BadInput("a protocol gives one answer, so n must be 1")
        for name in _UNSUPPORTED:
            if body.get(name):
                raise BadInput(f"a protocol answers in text, so it cannot take {name}")
        return body


def _wants_usage(body: dict[str, Any]) -> bool:
    options = body.get("stream_options")
    return isinstance(options, dict) and bool(options.get("include_usage"))


def _stream(head: dict[str, Any], message: dict[str, str], usage: Usage | None) -> Response:
    """In one piece, since a protocol may still reject its answer after writing it."""
    chunks: list[dict[str, Any]] = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        *([{"choices": [], **_usage(usage)}] if usage else []),
    ]
    events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    body = "".join(f"data: {event}\n\n" for event in (*events, "[DONE]"))
    return Response(body, media_type="text/event-stream")


def _usage(usage: Usage) -> dict[str, Any]:
    tokens = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
    return {"usage": {**tokens, "total_tokens": usage.tokens}}


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, _Refusal):
        status, kind = error.status, error.kind
    else:
        known = (found for cause, found in _FAILURES.items() if isinstance(error, cause))
        status, kind = next(known, _FAILURES[BadInput])
    response = _json({"error": {"message": str(error), "type": kind, "code": kind}}, status)
    if kind == "rate_limit_exceeded":
        response.headers["Retry-After"] = "1"
    return response


def _json(value: object, status: int = 200) -> Response:
    # Escaped to ASCII, because an answer may hold a lone surrogate.
    return Response(json.dumps(value), status, media_type="application/json")
