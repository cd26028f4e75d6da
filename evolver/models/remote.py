"""One attempt at one call to an OpenAI-compatible endpoint."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

import aiohttp
import httpx2
import openai

from evolver.errors import BadInput
from evolver.models.dialect import Dialect
from evolver.models.faults import Fault, classify, read_fault
from evolver.models.outcomes import Outcome, Resend, Trouble
from evolver.models.replies import read_chat, read_embeddings, read_responses
from evolver.models.routes import Route

MOST_REPLY_BYTES = 32 * 2**20
_CONNECT_SECONDS = 10
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
)


class Remote:
    def __init__(self, route: Route, *, concurrency: int, deadline: float) -> None:
        self._deadline = deadline
        try:
            self._client = openai.AsyncOpenAI(
                base_url=route.url,
                api_key="none",  # or the SDK would take the shared key from the environment
                default_headers={"Authorization": route.authorization},
                default_query=dict(route.query),
                max_retries=0,
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                http_client=openai.DefaultAioHttpClient(
                    limits=httpx2.Limits(max_connections=concurrency, keepalive_expiry=4),
                    follow_redirects=False,
                    event_hooks={"response": [_bound]},
                ),
            )
        except (httpx2.InvalidURL, ValueError, ImportError, OSError) as error:
            # Not the error's own words: a proxy's URL may hold a password.
            raise BadInput(
                f"cannot make a client for {route.url} ({type(error).__name__}): "
                "check that URL, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            ) from None

    async def send(
        self, dialect: Dialect, messages: Sequence[Mapping[str, str]], temperature: float, cap: int
    ) -> Outcome:
        sent = dialect.body(messages, temperature, cap)
        chat = "messages" in sent
        body = await self._exchange("/chat/completions" if chat else "/responses", sent)
        if isinstance(body, Fault):
            next_cap = dialect.adapt(sent, body)
            return classify(body) if next_cap is None else Resend(next_cap)
        if isinstance(body, Trouble):
            return body
        return read_chat(body) if chat else read_responses(body)

    async def embed(self, model: str, texts: Sequence[str]) -> Outcome:
        body = await self._exchange("/embeddings", {"model": model, "input": list(texts)})
        if isinstance(body, Fault):
            return classify(body)
        return body if isinstance(body, Trouble) else read_embeddings(body, len(texts))

    async def close(self) -> None:
        await self._client.close()

    async def _exchange(self, path: str, sent: dict[str, Any]) -> dict[str, Any] | Fault | Trouble:
        response = await self._post(path, sent)
        if isinstance(response, Trouble):
            return response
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

    async def _post(self, path: str, body: dict[str, Any]) -> httpx2.Response | Trouble:
        try:
            # The SDK's own timeout starts again with every byte that arrives.
            async with asyncio.timeout(self._deadline):
                return await self._client.post(path, body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response
        except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
            return _broken_connection(error)
        except TimeoutError:
            cause = f"no whole reply within {self._deadline:g} s (--request-timeout)"
            return Trouble(cause, maybe_billed=True)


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


class _Bounded(httpx2.AsyncByteStream):
    """A reply that never ends would fill the memory long before its deadline."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        received = 0
        async for chunk in self._stream:
            received += len(chunk)
            if received > MOST_REPLY_BYTES:
                raise httpx2.ReadError(f"the reply passed {MOST_REPLY_BYTES >> 20} MB")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _bound(response: httpx2.Response) -> None:
    if isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _Bounded(response.stream)
