"""A protocol behind OpenAI's Chat Completions and Responses APIs."""

from __future__ import annotations

import asyncio
import json
import secrets
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from archive.usage import Usage
from evolver.errors import BadInput, BudgetExhausted, EvolverError, NoAnswer
from evolver.loopback import names_loopback
from evolver.models import wire
from evolver.models.messages import from_responses
from evolver.serving.answerer import Answerer, Question
from evolver.serving.formats import JsonFormat
from evolver.webserver import RequestTooLarge, json_body
from sandbox import SandboxError

T = TypeVar("T")

_UNSUPPORTED = ("tools", "functions", "audio")
_STORED = ("previous_response_id", "conversation", "background")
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
                Route("/v1/models/{name:path}", self._models),
                Route("/v1/chat/completions", self._chat, methods=["POST"]),
                Route("/v1/responses", self._responses, methods=["POST"]),
            ],
            exception_handlers=dict.fromkeys((_Refusal, ClientDisconnect, *_FAILURES), _error),
        )

    async def _models(self, request: Request) -> Response:
        self._admit(request)
        model = {"id": self._name, "object": "model", "created": 0, "owned_by": "evolver"}
        if (name := request.path_params.get("name")) is None:
            return _json({"object": "list", "data": [model]})
        if name != self._name:
            raise _Refusal(404, "model_not_found", f"the one model here is {self._name}")
        return _json(model)

    async def _chat(self, request: Request) -> Response:
        asked, text, usage = await self._answer(request, lambda body: body.get("messages"))
        body = wire.chat_body(secrets.token_hex(12), self._name, text, usage)
        # In one piece, since a protocol may still reject its answer after writing it.
        return _stream(wire.chat_stream(body, asked)) if asked.get("stream") else _json(body)

    async def _responses(self, request: Request) -> Response:
        asked, text, usage = await self._answer(request, from_responses)
        body = wire.responses_body(secrets.token_hex(12), self._name, text, usage)
        return _stream(wire.responses_stream(body)) if asked.get("stream") else _json(body)

    async def _answer(
        self, request: Request, messages: Callable[[dict[str, Any]], object]
    ) -> tuple[dict[str, Any], str, Usage]:
        self._admit(request)
        if self._under_way >= self._limits.queue:
            raise _Refusal(429, "rate_limit_exceeded", "the queue is full: try again shortly")
        self._under_way += 1
        try:
            body = await self._read(request)
            question, form = Question.from_chat(messages(body)), JsonFormat.asked_in(body)
            return body, *await _while_connected(request, self._answerer.answer(question, form))
        finally:
            self._under_way -= 1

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
        for name in _STORED:
            if body.get(name):
                raise BadInput(f"nothing is stored here, so send the whole input and no {name}")
        return body


async def _while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """No further call is paid for once the client has left. The body must have been read."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
        await asyncio.gather(working, leaving, return_exceptions=True)


def _stream(events: str) -> Response:
    return Response(events, media_type="text/event-stream")


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, _Refusal):
        status, kind = error.status, error.kind
    else:
        known = (found for cause, found in _FAILURES.items() if isinstance(error, cause))
        status, kind = next(known, _FAILURES[BadInput])
    response = _json(wire.error_body(kind, str(error)), status)
    if kind == "rate_limit_exceeded":
        response.headers["Retry-After"] = "1"
    elif kind in ("upstream_error", "insufficient_quota"):  # the gateway has done the retrying
        response.headers["x-should-retry"] = "false"
    return response


def _json(value: object, status: int = 200) -> Response:
    # Escaped to ASCII, because an answer may hold a lone surrogate.
    return Response(json.dumps(value), status, media_type="application/json")
