"""How `evolver ui` and `evolver serve` listen and run. Importing this needs no extra."""

from __future__ import annotations

import json
import os
import socket
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from evolver.errors import BadInput, MissingExtra

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.types import ASGIApp
    from uvicorn import Server


class RequestTooLarge(BadInput):
    """It was not read to its end."""


def require_extra(command: str) -> None:
    if not all(map(find_spec, ("starlette", "uvicorn", "websockets"))):
        raise MissingExtra(command, "ui")


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes a free one. Connections wait from now on, until a server answers them."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family, backlog=1024)
    except OSError as error:
        number = error.errno or 0  # a failed look-up's is negative
        cause = os.strerror(number) if number > 0 else "there is no such host"
        raise BadInput(f"cannot listen on {host}:{port}: {cause}") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: ASGIApp) -> Server:
    import uvicorn

    config = uvicorn.Config(
        app,
        log_level="error",  # anything chattier would print addresses, which may hold a token
        lifespan="off",
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


async def json_body(request: Request, limit: int) -> Any:
    """Of at most `limit` bytes. None if it is not JSON."""
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > limit:
            raise RequestTooLarge(f"the request is over {limit:,} bytes")
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None
