"""One attempt at one call to an OpenAI-compatible endpoint."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import aiohttp
import httpx2
import openai

from evolver.errors import BadInput
from evolver.models.dialect import Dialect
from evolver.models.faults import Fault, classify, read_fault
from evolver.models.messages import sendable
from evolver.models.outcomes import Answer, Outcome, Resend, Tokens, Trouble
from evolver.models.replies import dollars, read_chat, read_embeddings, read_responses
from evolver.models.request import Api, Json, Request
from evolver.models.routes import Route
from evolver.models.transport import Transport
from evolver.models.wire import error_body

_PATHS = {"chat": "/chat/completions", "responses": "/responses", "embeddings": "/embeddings"}
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
)


class Remote:
    def __init__(self, route: Route, *, concurrency: int, deadline: float) -> None:
        self._deadline = deadline
        self._url = route.url
        headers: dict[str, Any] = dict.fromkeys(route.withheld, openai.omit)
        try:
            self._client = openai.AsyncOpenAI(
                base_url=route.url,
                api_key="none",  # or the SDK would take the shared key from the environment
                default_headers=headers | dict(route.headers),
                default_query=dict(route.query),
                max_retries=0,
                timeout=None,
                http_client=httpx2.AsyncClient(transport=Transport(route.url, concurrency)),
            )
        except (httpx2.InvalidURL, ValueError, ImportError, OSError) as error:
            # Not the error's own words: a proxy's URL may hold a password.
            raise BadInput(
                f"cannot make a client for {route.url} ({type(error).__name__}): "
                "check that URL, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            ) from None

    async def send(self, dialect: Dialect, request: Request, cap: int, length: int) -> Outcome:
        api, sent = dialect.body(request, cap, length)
        try:
            data = sendable(sent)
        except ValueError:
            said = "the request holds NaN or an infinity"
            error = error_body("invalid_request_error", said)
            return Answer(said, "refused", Tokens(), body=error, status=400)
        # Whole, since the SDK takes longer to join a path to its base than to parse a URL.
        response = await self._post(self._url + _PATHS[api], data)
        if isinstance(response, Trouble):
            return response
        body = _parse(response)
        if isinstance(body, Trouble):
            return body
        if isinstance(body, Fault):
            if (next_cap := dialect.adapt(request, sent, body, length)) is not None:
                return Resend(next_cap)
            return classify(body, worked_before=dialect.answered)
        outcome = _read(api, body, request)
        if isinstance(outcome, Answer):
            dialect.answered = True
            dialect.counts_tokens |= outcome.tokens is not None
            # Ollama's Responses API calls a reply complete even where the cap cut it off.
            at_cap = outcome.tokens and outcome.tokens.completion == sent.get("max_output_tokens")
            if at_cap and outcome.finish == "stop":
                outcome = replace(outcome, finish="length")
            return _with_cost(outcome, response.headers)
        if dialect.answered and not dialect.counts_tokens:
            return replace(outcome, doubt_after=0.0)  # here a lack of usage is no sign of trouble
        return outcome

    async def close(self) -> None:
        await self._client.close()

    async def _post(self, url: str, body: dict[str, Any]) -> httpx2.Response | Trouble:
        try:
            # The SDK's own timeout starts again with every byte that arrives.
            async with asyncio.timeout(self._deadline):
                return await self._client.post(url, body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response
        except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
            return _broken_connection(error)
        except TimeoutError:
            cause = f"no whole reply within {self._deadline:g} s (--request-timeout)"
            return Trouble(cause, maybe_billed=True)


def _parse(response: httpx2.Response) -> dict[str, Any] | Fault | Trouble:
    text = response.content.decode("utf-8", "replace")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    status = 200 if response.is_success else response.status_code
    if fault := read_fault(status, body, text, response.headers):
        return fault
    if not isinstance(body, dict):
        return Trouble(
            f"the reply is not a JSON object: {text.strip() or 'it is empty'}",
            wrong_address=text.lstrip().startswith("<"),
            maybe_billed=True,
        )
    return body


def _read(api: Api, body: Json, request: Request) -> Answer | Trouble:
    if api == "embeddings":
        return read_embeddings(body, None if request.raw else len(request.messages))
    return read_chat(body) if api == "chat" else read_responses(body)


def _with_cost(answer: Answer, headers: Mapping[str, str]) -> Answer:
    """LiteLLM's proxy says it in a header, where 0 means that it knows no price."""
    cost = dollars(headers.get("x-litellm-response-cost"))
    return replace(answer, usd=cost) if cost and answer.usd is None else answer


def _broken_connection(error: BaseException) -> Trouble:
    while error.__cause__ and not isinstance(error, aiohttp.ClientError):
        error = error.__cause__
    detail = str(error) or type(error).__name__
    if isinstance(error, _NEVER_SENT):
        return Trouble(f"cannot connect: {_unreachable(error) or detail}", wrong_address=True)
    not_http = isinstance(error, aiohttp.ClientResponseError)
    return Trouble(f"the connection broke: {detail}", wrong_address=not_http, maybe_billed=True)


def _unreachable(error: BaseException) -> str | None:
    """Plain words for the usual slips, which aiohttp words in its own terms."""
    if not isinstance(error, aiohttp.ClientConnectorError):
        return None
    if isinstance(error.os_error, ConnectionRefusedError):
        return f"nothing listens at {error.host}:{error.port}"
    if getattr(error.os_error, "reason", None) == "WRONG_VERSION_NUMBER":
        return f"{error.host}:{error.port} does not speak TLS; should the URL begin with http://?"
    return None
