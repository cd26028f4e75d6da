"""Who may talk to the server. Any page in the user's browser can reach loopback."""

from __future__ import annotations

import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from evolver.loopback import names_loopback

_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'none'",  # the page itself holds the rest
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True, repr=False)
class Guard:
    """The token is never a cookie, which every other port of this machine would be sent too."""

    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self.app
        if refusal := self._refusal(HTTPConnection(scope)):
            status, why = refusal
            is_http = scope["type"] == "http"
            app = JSONResponse({"error": why}, status) if is_http else WebSocketClose(1008)
        await app(scope, receive, send_with_headers)

    def _refusal(self, connection: HTTPConnection) -> tuple[int, str] | None:
        headers = connection.headers
        host = headers.get("host", "")
        if not names_loopback(host):
            return 403, "the Host must be 127.0.0.1 or localhost"
        if headers.get("origin") not in (None, f"http://{host}"):
            return 403, "a page of another origin may not ask"
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        given = connection.query_params.get("token", bearer).encode(errors="replace")
        if connection.scope["path"] == "/healthz" or secrets.compare_digest(
            given, self.token.encode()
        ):
            return None
        return 401, "the token is missing or wrong: use the address that `evolver ui` printed"
