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
from evolver.errors import BadInput
from evolver.loopback import is_loopback
from evolver.webserver import address_of, listen, require_extra, server_for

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
    require_extra("evolver serve")
    from evolver.serving.answerer import prepare
    from evolver.serving.endpoint import Limits

    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    if not key and not is_loopback(host):
        raise BadInput(f"others can reach {host!r}: set {KEY_VARIABLE} to the key they must send")
    prepared = prepare(seed, given.flags, given.config)
    hide_keys(prepared.settings.models)
    limits = Limits(key=key, request_bytes=int(max_request_mb * 1e6), queue=max_queue)
    with listen(host, port) as listener:
        wait_for(_serve(prepared, Path(seed).stem, limits, listener))


async def _serve(prepared: Prepared, name: str, limits: Limits, listener: socket.socket) -> None:
    from evolver.serving.answerer import open_answerer
    from evolver.serving.endpoint import Endpoint

    async with open_answerer(prepared, lambda text: say(text, err=True)) as answerer:
        await answerer.gateway.check("worker")
        worker, url = prepared.settings.models.worker_model, f"{address_of(listener)}/v1"
        who = "clients that send the key" if limits.key else "any program on this machine"
        say(f"Serving {name} on {worker} at {url} to {who}", err=True)
        await server_for(Endpoint(answerer, name, limits).app).serve([listener])
