"""The host's face for code that speaks OpenAI's HTTP API: an address on loopback, and a key."""

from __future__ import annotations

import asyncio
import hmac
import json
import logging
import math
import secrets
import ssl
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, Self

from loaders.contract import Json, Outcome
from loaders.visit import Over, Visit
from sandbox import Profile

if TYPE_CHECKING:
    from aiohttp import web

UNTIMED = 1e6  # seconds, for the sandbox's own limit: a visit keeps the clock
MOST_BYTES = 32 << 20  # of a request
_APIS = {
    "/v1/chat/completions": "chat",
    "/v1/responses": "responses",
    "/v1/embeddings": "embeddings",
}
_CERTIFICATES = (
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates"),
    *("/etc/pki/tls/cert.pem", "/etc/pki/tls/certs", "/etc/pki/ca-trust"),
    *("/usr/share/ca-certificates", "/usr/local/share/ca-certificates"),
)
_SILENT = logging.Logger("door", logging.CRITICAL)  # or a client could write to our terminal

# Answers a request that is not the host's, given whether it has the door's key. None refuses it.
Elsewhere = Callable[["web.BaseRequest", bool], Awaitable["web.StreamResponse | None"]]


class Door:
    """Its key works only during `admit`. Use as `async with Door() as door`."""

    def __init__(self, key: str | None = None, elsewhere: Elsewhere | None = None) -> None:
        self._fixed_key = key
        self._elsewhere = elsewhere
        self.key = key or _new_key()
        self._visit: Visit | None = None

    async def __aenter__(self) -> Self:
        from aiohttp import web

        self._server = web.Server(
            self._handle, handler_cancellation=True, access_log=None, logger=_SILENT
        )
        self._listener = await asyncio.get_running_loop().create_server(
            self._server, "127.0.0.1", 0
        )
        self.port: int = self._listener.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._listener.close()
        for connection in self._server.connections:
            connection.force_close()

    @property
    def environment(self) -> dict[str, str]:
        return variables(self.url, self.key)

    def opened_in(self, profile: Profile) -> Profile:
        return replace(for_clients(profile, self.environment), door=self.port)

    def masked(self, text: str) -> str:
        """Without what differs from one trial to the next."""
        return text.replace(self.key, "$OPENAI_API_KEY").replace(self.url, "$OPENAI_BASE_URL")

    async def admit(self, visit: Visit, work: Callable[[Door], Awaitable[Outcome]]) -> Outcome:
        """`work` may be cancelled and begun again, and then finds a new key."""

        async def attempt() -> Outcome:
            try:
                return await work(self)
            except asyncio.CancelledError:
                self.key = self._fixed_key or _new_key()  # a thread of it may live on
                raise

        self._visit = visit
        try:
            return await visit.run(attempt)
        finally:
            self._visit = None

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        from aiohttp import web

        if self._elsewhere and self._visit:
            has_key = self._visitor(request) is not None
            is_ours = has_key and request.method == "POST" and request.path in _APIS
            if not is_ours and (passed := await self._elsewhere(request, has_key)) is not None:
                return passed
        try:
            reply = await self._reply(request)
        except Over:
            reply = _error(401, "the trial is over")
        return web.Response(status=reply["status"], text=reply["text"], content_type=reply["type"])

    async def _reply(self, request: web.BaseRequest) -> Json:
        visit = self._visitor(request)
        if visit is None:
            return _error(401, "this key is not that of a running trial: read OPENAI_API_KEY")
        if (request.method, request.path) == ("GET", "/v1/models"):
            return await visit.host.forward("models", {})
        if request.method != "POST" or request.path not in _APIS:
            return _error(404, f"only these are passed on: POST {', '.join(_APIS)}")
        data = bytearray()
        async for chunk in request.content.iter_any():
            data += chunk
            if len(data) > MOST_BYTES:
                return _error(413, f"the request is over {MOST_BYTES:,} bytes")
        try:
            body = json.loads(data, parse_int=_whole_number, parse_constant=_no_number)
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            return _error(400, "the request is not a JSON object")
        if self._visitor(request) is not visit:
            raise Over
        return await visit.forward(_APIS[request.path], body)

    def _visitor(self, request: web.BaseRequest) -> Visit | None:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        return self._visit if hmac.compare_digest(given, f"Bearer {self.key}".encode()) else None


async def behind_door(
    visit: Visit,
    work: Callable[[Door], Awaitable[Outcome]],
    key: str | None = None,
    elsewhere: Elsewhere | None = None,
) -> Outcome:
    """With an address for this visit alone, and a new key unless one is given."""
    async with Door(key, elsewhere) as door:
        return await door.admit(visit, work)


def variables(url: str, key: str) -> dict[str, str]:
    """Some frameworks still read the older name of the address."""
    return {"OPENAI_BASE_URL": url, "OPENAI_API_BASE": url, "OPENAI_API_KEY": key}


def for_clients(profile: Profile, environment: Mapping[str, str]) -> Profile:
    """Clients load the public certificates as they start, even for plain HTTP."""
    paths = ssl.get_default_verify_paths()
    certificates = (paths.openssl_cafile, paths.openssl_capath, *_CERTIFICATES)
    return replace(
        profile,
        readable=(*profile.readable, *certificates),
        environment={**profile.environment, **environment},
    )


def _new_key() -> str:
    return f"sk-trial-{secrets.token_hex(16)}"


def _error(status: int, message: str) -> Json:
    body = {"error": {"message": message, "type": "invalid_request_error"}}
    return {"status": status, "type": "application/json", "text": json.dumps(body)}


def _whole_number(digits: str) -> int:
    return int(digits) if math.isfinite(float(digits)) else _no_number(digits)


def _no_number(name: Any) -> NoReturn:
    raise ValueError(name)
