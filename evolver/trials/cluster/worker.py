"""A Dask worker's side: fetch a job from the driver, and run it in this worker's own sandbox."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import itertools
import pickle
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from typing import Any

from distributed import get_worker

from evolver.trials.cluster.channel import LINE_BYTES, Channel, Hangup, Ticket, build
from loaders.contract import CallRefused, Contract, Job, Json, Message
from protocols.base import Reply
from sandbox import Sandbox

_CONNECT_SECONDS = 30
_MOST_CONTRACTS = 8
_contracts: dict[str, Contract] = {}


async def attend(ticket: Ticket) -> None:
    """The Dask task. The outcome goes straight to the driver, so running this twice is harmless."""
    if ticket.build != build():
        raise RuntimeError(f"it has Evolver {build()}, and the driver has {ticket.build}")
    worker, driver = get_worker(), ticket.driver
    context = worker.connection_args["ssl_context"] if driver.tls else None
    sandbox = _sandbox(worker.address, ticket.require_isolation)
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            reader, writer = await asyncio.open_connection(
                driver.host, driver.port, ssl=context, limit=LINE_BYTES
            )
    except OSError as error:
        cause = str(error) or "no answer"
        raise RuntimeError(f"it cannot reach {driver} (see --cluster-listen): {cause}") from None
    writer.write(ticket.passcode.encode())
    channel = Channel(reader, writer)
    try:
        with suppress(Hangup):
            await _Attempt(channel).run(ticket, sandbox)
    finally:
        channel.close()


@cache
def _sandbox(worker: str, require_isolation: bool) -> Sandbox:
    """Its fork servers last as long as the worker's process."""
    return Sandbox(require_isolation=require_isolation)


class _Attempt:
    """Also the trial's `Host`, which passes each request on to the driver's."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._job: asyncio.Future[Any] = asyncio.Future()
        self._numbers = itertools.count()
        self._awaited: dict[int, asyncio.Future[tuple[str, Any]]] = {}

    async def run(self, ticket: Ticket, sandbox: Sandbox) -> None:
        """Until the driver hangs up, which kills a child that is still running."""
        parts = [
            asyncio.create_task(part) for part in (self._listen(), self._work(ticket, sandbox))
        ]
        try:
            await asyncio.gather(*parts)
        finally:
            for part in parts:
                part.cancel()
            await asyncio.gather(*parts, return_exceptions=True)

    async def _listen(self) -> None:
        self._job.set_result((await self._channel.receive())[1])
        while True:
            tag, (number, body) = await self._channel.receive()
            if not (reply := self._awaited.pop(number)).done():
                reply.set_result((tag, body))

    async def _work(self, ticket: Ticket, sandbox: Sandbox) -> None:
        job = await self._job
        if sandbox.warning:
            self._channel.send("warning", sandbox.warning)
        try:
            contract = _contracts.get(ticket.contract) or await self._fetch(ticket.contract)
            outcome = await contract.run(Job(**job), self, sandbox)
        except Exception as error:  # through Dask it would arrive after the hang-up, unheard
            self._channel.send("trouble", f"a worker failed: {type(error).__name__}: {error}")
        else:
            self._channel.send("outcome", asdict(outcome))

    async def _fetch(self, digest: str) -> Contract:
        pickled = base64.b64decode(await self._request("contract"))
        if hashlib.sha256(pickled).hexdigest() != digest:
            raise RuntimeError("the contract that it was sent is not the one that its task names")
        if len(_contracts) >= _MOST_CONTRACTS:
            del _contracts[next(iter(_contracts))]
        return _contracts.setdefault(digest, pickle.loads(pickled))

    async def __call__(
        self, messages: Sequence[Message], temperature: float = 0.0, **options: Any
    ) -> str:
        text, whole = await self._request("ask", [dict(m) for m in messages], temperature, options)
        return Reply(text, whole) if whole else str(text)

    async def forward(self, api: str, body: Json) -> Json:
        return dict(await self._request("forward", api, body))

    async def tool(self, name: str, arguments: Sequence[Any], keywords: Json) -> Json:
        return dict(await self._request("tool", name, arguments, keywords))

    async def examples(self, count: int, like: str) -> list[dict[str, str]]:
        return list(await self._request("examples", count, like))

    async def _request(self, kind: str, *arguments: Any) -> Any:
        number = next(self._numbers)
        reply = self._awaited[number] = asyncio.Future()
        self._channel.send(kind, [number, arguments])
        tag, body = await reply
        if tag == "refused":
            raise CallRefused(body)
        return body
