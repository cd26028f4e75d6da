"""An agent's requests that the gateway does not read, such as for audio or files, passed on whole.

An agent is the user's own code, and reached all of the provider before it was given our address.
"""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from evolver.models.routes import OPENAI, Redactor, Route, route
from evolver.settings.models import ModelSettings, without_credentials

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientWebSocketResponse, web

    Line = web.WebSocketResponse | ClientWebSocketResponse

_OF_ONE_HOP = ("host", "connection", "keep-alive", "transfer-encoding", "upgrade", "expect")


def environment_leads_to(url: str) -> bool:
    """Whether an OpenAI client goes there when it is left to the user's environment."""
    own = os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or OPENAI
    return without_credentials(own.strip()).rstrip("/") == url.rstrip("/")


class Relay:
    """A `loaders.door.Elsewhere` that leads to the worker's endpoint."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._has_said = False

    async def __call__(self, request: web.BaseRequest, has_key: bool) -> web.StreamResponse | None:
        import aiohttp

        from evolver.models.transport import proxy_for

        way = route(self._settings, "worker")
        if not has_key:
            # Its own key goes only where it was meant for, and none of ours goes with it.
            if not environment_leads_to(way.url):
                return None
            way = Route(way.url, (), (), ())
        self._say(request, way)
        url, headers = _url(request, way), _passed(request.headers)
        headers |= {name.lower(): value for name, value in way.headers}
        try:
            async with aiohttp.ClientSession(
                proxy=proxy_for(way.url),
                auto_decompress=False,
                timeout=aiohttp.ClientTimeout(),  # the agent has its own
                skip_auto_headers=("Accept-Encoding", "Content-Type"),
            ) as session:
                if request.headers.get("Upgrade", "").lower() == "websocket":
                    async with session.ws_connect(url, headers=headers, max_msg_size=0) as far:
                        return await _joined(request, far)
                body = request.content if request.body_exists else None
                async with session.request(
                    request.method, url, headers=headers, data=body, allow_redirects=False
                ) as reply:
                    return await _poured(request, reply)
        except aiohttp.ClientError as error:
            if request.writer.output_size:
                raise  # half a reply has gone out, so its connection must break
            cause = f"{way.url} failed: {type(error).__name__}"
            return aiohttp.web.json_response({"error": {"message": cause}}, status=502)

    def _say(self, request: web.BaseRequest, way: Route) -> None:
        if not self._has_said:
            self._has_said = True
            logging.getLogger("evolver").warning(
                "The agent's request for %s goes straight to %s. Such requests, for another API "
                "or with another key, are outside the budget and the journal.",
                Redactor(self._settings).line(request.path),
                way.url,
            )


def _url(request: web.BaseRequest, way: Route) -> str:
    path = request.rel_url.raw_path
    within = path.removeprefix("/v1/")  # else it is the server's own API, as Ollama's /api/tags
    url = f"{way.url}/{within}" if within != path else way.url.removesuffix("/v1") + path
    query = "&".join(filter(None, (request.rel_url.raw_query_string, urlencode(way.query))))
    return f"{url}?{query}" if query else url


def _passed(headers: Mapping[str, str]) -> dict[str, str]:
    pairs = ((name.lower(), value) for name, value in headers.items())
    return {n: v for n, v in pairs if n not in _OF_ONE_HOP and not n.startswith("sec-websocket")}


async def _poured(request: web.BaseRequest, reply: ClientResponse) -> web.StreamResponse:
    from aiohttp import web

    response = web.StreamResponse(status=reply.status, headers=_passed(reply.headers))
    await response.prepare(request)
    async for chunk in reply.content.iter_any():
        await response.write(chunk)
    return response


async def _joined(request: web.BaseRequest, far: ClientWebSocketResponse) -> web.StreamResponse:
    from aiohttp import web

    async def pour(source: Line, sink: Line) -> None:
        with suppress(ConnectionError):
            async for message in source:
                if isinstance(message.data, str):
                    await sink.send_str(message.data)
                elif isinstance(message.data, bytes):
                    await sink.send_bytes(message.data)
        await sink.close()

    near = web.WebSocketResponse(max_msg_size=0)
    await near.prepare(request)
    await asyncio.gather(pour(near, far), pour(far, near))
    return near
