"""Serve the live page on loopback."""

from __future__ import annotations

import secrets
import socket
from collections.abc import Callable
from pathlib import Path

from uvicorn import Server

from evolver.errors import BadInput
from evolver.ui.routes import application
from evolver.webserver import address_of, listen, server_for

_HOST, _USUAL_PORT = "127.0.0.1", 8642


def serve(root: Path, port: int | None, announce: Callable[[str, str], None]) -> None:
    """Until a signal. `announce` gets the address and the token, once connections are taken."""
    if root.exists() and not root.is_dir():
        raise BadInput(f"{root} is not a folder: name a run's folder, or a folder of runs")
    token = secrets.token_urlsafe(24)
    with _usual_or_free() if port is None else listen(_HOST, port) as listener:
        announce(address_of(listener), token)
        server(root, token).run([listener])


def server(root: Path, token: str) -> Server:
    return server_for(application(root, token))


def _usual_or_free() -> socket.socket:
    try:
        return listen(_HOST, _USUAL_PORT)
    except BadInput:
        return listen(_HOST, 0)
