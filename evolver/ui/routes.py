"""What the server answers. A journal is opened for one request, in that request's thread."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from archive.errors import ArchiveError, NotFound
from evolver.errors import BadInput, EvolverError
from evolver.inspection.run import open_run
from evolver.inspection.scores import Row
from evolver.report.detail import detail
from evolver.report.document import VIEWS, document, embeddable
from evolver.report.overview import overview
from evolver.report.trials import whole_trial
from evolver.text.terminal import one_line
from evolver.ui import feed, runs, skills, steering
from evolver.ui.guard import Guard
from evolver.webserver import json_body

_ASSETS = Path(__file__).with_name("assets")
_LIVE = ("live.css", "api.js", "runs.js", "review.js", "steer.js", "skills.js", "live.js")
_MOST_BODY_BYTES = 1_000_000
_TRIALS = 1000


def application(root: Path, token: str) -> ASGIApp:
    page = document("Evolver", [*VIEWS, *map(_ASSETS.joinpath, _LIVE)], None, connect="'self'")

    def of_run(path: str, answer: Callable[..., object], *fields: str) -> Route:
        """`answer` gets the folder, the path's parameters, and these `fields` of a POST."""

        async def endpoint(request: Request) -> Response:
            given = {**request.path_params, **(await _body(request, fields) if fields else {})}
            name = given.pop("run")
            return await asyncio.to_thread(lambda: _json(answer(runs.find(root, name), **given)))

        return Route(f"/runs/{{run}}{path}", endpoint, methods=["POST" if fields else "GET"])

    async def events(socket: WebSocket) -> None:
        try:
            folder = runs.find(root, socket.query_params.get("run"))
            after = min(abs(int(socket.query_params.get("after", "0"))), 2**62)
        except (NotFound, ValueError):
            await socket.close(1008)
        else:
            await feed.follow(socket, folder, after)

    routes = [
        Route("/", lambda request: HTMLResponse(page)),
        Route("/healthz", lambda request: _json({"status": "ok"})),
        Route("/runs", lambda request: _json(runs.listing(root))),
        of_run("", _overview),
        of_run("/candidates/{name}", _detail),
        of_run("/trials/{key}", _trial),
        of_run("/messages", steering.send, "kind", "value"),
        of_run("/review", steering.answer, "id", "decision", "text"),
        of_run("/skills", skills.waiting),
        of_run("/skills/{id}", skills.decide, "decision"),
        WebSocketRoute("/ws/run", events),
    ]
    handlers = dict.fromkeys((EvolverError, ArchiveError, OSError), _failure)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), token)


def _overview(folder: Path) -> Row:
    position = feed.last_position(folder)  # first, so that no event falls between the two
    with open_run(folder) as run:
        return overview(run) | steering.status(folder) | {"position": position}


def _detail(folder: Path, name: str) -> Row:
    with open_run(folder) as run:
        return detail(run, name, _TRIALS)


def _trial(folder: Path, key: str) -> Row:
    with open_run(folder) as run:
        return whole_trial(run, key)


async def _body(request: Request, fields: tuple[str, ...]) -> dict[str, str]:
    """A field that is left out is empty."""
    body = await json_body(request, _MOST_BODY_BYTES)
    if not isinstance(body, dict) or any(
        name not in fields or not isinstance(value, str) for name, value in body.items()
    ):
        raise BadInput(f"send a JSON object of strings, with the fields {', '.join(fields)}")
    return {name: body.get(name, "") for name in fields}


def _json(value: object, status: int = 200) -> Response:
    return Response(embeddable(value), status, media_type="application/json")


def _failure(request: Request, error: Exception) -> Response:
    status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, BadInput) else 503
    return _json({"error": one_line(error)}, status)
