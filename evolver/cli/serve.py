"""`evolver serve`."""

from __future__ import annotations

import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evolver.cli.exits import hide_keys, wait_for
from evolver.cli.options import Given, Seed, setting_options
from evolver.cli.output import say
from evolver.errors import BadInput, MissingExtra
from evolver.loopback import is_loopback

if TYPE_CHECKING:
    from evolver.serving.answerer import Prepared
    from evolver.serving.endpoint import Limits

KEY_VARIABLE = "EVOLVER_SERVE_KEY"


@setting_options(
    groups=("sandbox",),
    names=("mode", "budget_tokens", "budget_usd"),
    where=lambda s: s.group == "models" and not s.name.startswith(("architect", "judge", "embed")),
)
def serve(
    given: Given,
    seed: Seed,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help=f"Off loopback, clients must send the key in {KEY_VARIABLE}.")
    ] = "127.0.0.1",
    max_request_mb: Annotated[float, typer.Option(min=0.001, help="The largest request.")] = 4,
    max_queue: Annotated[
        int, typer.Option(min=1, help="Requests under way, beyond which the reply is 429.")
    ] = 256,
) -> None:
    """Offer a protocol as an OpenAI-compatible endpoint, confined as in training.

    A file in a run's folder takes that run's worker and limits, unless you give others.

    Example:
      evolver serve runs/first/best.py --port 8000
    """
    try:
        import uvicorn  # noqa: F401

        from evolver.serving.endpoint import Limits
    except ImportError:
        raise MissingExtra("evolver serve", "ui") from None
    from evolver.serving.answerer import prepare

    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    if not key and not is_loopback(host):
        raise BadInput(f"others can reach {host!r}: set {KEY_VARIABLE} to the key they must send")
    prepared = prepare(seed, given.flags, given.config)
    hide_keys(prepared.settings.models)
    limits = Limits(key=key, request_bytes=int(max_request_mb * 1e6), queue=max_queue)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise BadInput(f"cannot listen on {host}:{port}: {error.strerror}") from None
    with listener:
        wait_for(_serve(prepared, Path(seed).stem, limits, listener))


async def _serve(prepared: Prepared, name: str, limits: Limits, listener: socket.socket) -> None:
    import uvicorn

    from evolver.serving.answerer import open_answerer
    from evolver.serving.endpoint import Endpoint

    async with open_answerer(prepared, lambda text: say(text, err=True)) as answerer:
        await answerer.gateway.check("worker")
        app = Endpoint(answerer, name, limits).app
        config = uvicorn.Config(
            app, log_level="warning", lifespan="off", timeout_graceful_shutdown=1, ws="none"
        )
        host, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"
        say(f"Serving {name} on {prepared.settings.models.worker_model} at {url}", err=True)
        await uvicorn.Server(config).serve([listener])
