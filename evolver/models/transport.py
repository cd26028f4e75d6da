"""HTTP under the SDK. Its own aiohttp transport sets no socket option and bounds no reply."""

from __future__ import annotations

import socket
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from evolver.errors import BadInput

MOST_REPLY_BYTES = 32 * 2**20
_ACCEPTS = "accept-encoding"
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10)
# A NAT forgets a connection that is silent for two minutes, as one is while a model thinks.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 8}


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, url: str, connections: int) -> None:
        # The password is kept apart from the proxy's URL, which errors quote.
        proxy = httpx2.Proxy(named) if (named := proxy_for(url)) else None
        self._proxy = str(proxy.url) if proxy else None
        self._login: dict[str, str] = {}
        if proxy and proxy.auth:
            self._login["Proxy-Authorization"] = aiohttp.encode_basic_auth(*proxy.auth)
        # Reading the certificates takes 30 ms, which a plain connection can spare.
        secure = "https" in (urlsplit(url).scheme, proxy and proxy.url.scheme)
        connector = aiohttp.TCPConnector(
            limit=connections,
            keepalive_timeout=4,
            ssl=httpx2.create_ssl_context() if secure else True,
            socket_factory=_kept_alive,
        )
        self._session = aiohttp.ClientSession(connector=connector, timeout=_TIMEOUT)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # aiohttp names the encodings that it can undo, so that the bound is on what they hold.
        headers = {name: value for name, value in request.headers.items() if name != _ACCEPTS}
        if request.url.scheme == "http":  # with no tunnel, the proxy reads the request itself
            headers |= self._login
        async with self._session.request(
            request.method,
            str(request.url),
            headers=headers,
            data=request.content,
            proxy=self._proxy,
            proxy_headers=self._login,
            allow_redirects=False,
        ) as response:
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > MOST_REPLY_BYTES:  # or it would fill the memory by its deadline
                    raise httpx2.ReadError(f"the reply passed {MOST_REPLY_BYTES >> 20} MB")
        kept = [pair for pair in response.raw_headers if pair[0].lower() != b"content-encoding"]
        return httpx2.Response(response.status, headers=kept, content=bytes(content))

    async def aclose(self) -> None:
        await self._session.close()


def _kept_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    opened = socket.socket(*address[:3])
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return opened


def proxy_for(url: str) -> str | None:
    """Not by aiohttp's `trust_env`, which would put a login from .netrc in place of the key."""
    parts, proxies = urlsplit(url), getproxies()
    kind = next((kind for kind in (parts.scheme, "all") if kind in proxies), None)
    if kind is None or proxy_bypass(parts.netloc) or proxy_bypass(parts.hostname or ""):
        return None
    proxy = proxies[kind] if "://" in proxies[kind] else f"http://{proxies[kind]}"
    if not proxy.lower().startswith("http"):
        raise BadInput(
            f"{kind.upper()}_PROXY names a {proxy.partition(':')[0].upper()} proxy, and only HTTP "
            f"proxies work: set {parts.scheme.upper()}_PROXY to one, or add {parts.hostname} to "
            "NO_PROXY"
        )
    return proxy
