"""Serve the live page on loopback."""

from __future__ import annotations

import os
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn

from evolver.errors import BadInput
from evolver.ui.routes import application

_HOST, _USUAL_PORT = "127.0.0.1", 8642


def serve(root: Path, port: int | None, announce: Callable[[str, str], None]) -> None:
    """Until a signal. `announce` gets the address and the token, once connections are taken."""
    if not root.is_dir():
        raise BadInput(f"{root} is not a folder: name a run's folder, or a folder of runs")
    token = secrets.token_urlsafe(24)
    with _listen(port) as listener:
        announce(f"http://{_HOST}:{listener.getsockname()[1]}", token)
        server(root, token).run([listener])


def server(root: Path, token: str) -> uvicorn.Server:
    config = uvicorn.Config(
        application(root, token),
        log_level="error",  # anything chattier would print addresses, which hold the token
        lifespan="off",
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise BadInput(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
