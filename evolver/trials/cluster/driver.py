"""The driver's side of a trial: hand it to Dask, and answer the worker that calls back."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import hmac
import itertools
import pickle
import secrets
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from evolver.errors import BadInput, RunInterrupted
from evolver.trials.cluster.addresses import Address
from evolver.trials.cluster.channel import LINE_BYTES, PASS_BYTES, Channel, Hangup, Ticket, build
from evolver.trials.cluster.worker import attend
from evolver.trials.runner import WorkerLost
from loaders.contract import CallRefused, Contract, Host, Job, Outcome, Step

_GREETING_SECONDS = 30


class Driver:
    """Runs the trials of one contract. Only JSON is read from a worker's connection."""

    def __init__(
        self,
        client: Any,
        contract: Contract,
        *,
        require_isolation: bool,
        notify: Callable[[str], None],
    ) -> None:
        self._client = client
        self._scheduler = client.scheduler.address
        self._pickled = pickle.dumps(contract)
        self._digest = hashlib.sha256(self._pickled).hexdigest()
        self._require_isolation = require_isolation
        self._notify_once = cache(notify)
        self._name = f"evolver-{secrets.token_hex(4)}"
        self._token = secrets.token_hex(16)
        self._numbers = itertools.count()
        self._callers: dict[str, asyncio.Queue[Channel]] = {}  # by the attempt's number
        self.interruption: asyncio.Future[str] = asyncio.Future()  # why no trial can be run

    async def listen(self, address: Address, context: ssl.SSLContext | None) -> asyncio.Server:
        try:
            server = await asyncio.start_server(
                self._greet, address.host, address.port, ssl=context, limit=LINE_BYTES, backlog=1024
            )
        except OSError as error:
            raise BadInput(f"cannot listen for workers at {address}: {error}") from error
        host, port, *_ = server.sockets[0].getsockname()
        self._address = Address(host, port, address.tls)
        return server

    async def run(self, contract: Contract, job: Job, host: Host) -> Outcome:
        """One attempt. Raises `WorkerLost` if it ends without an outcome and another may do."""
        if self.interruption.done():
            raise RunInterrupted(self.interruption.result())
        if self._client.status != "running":
            raise RunInterrupted(f"lost the Dask scheduler at {self._scheduler}")
        number = f"{next(self._numbers):016x}"
        callers = self._callers[number] = asyncio.Queue()
        ticket = Ticket(
            self._address, self._token + number, self._digest, build(), self._require_isolation
        )
        submitted = self._client.submit(attend, ticket, key=f"{self._name}-{number}", pure=False)
        attended = asyncio.create_task(self._attended(callers, job, host))
        ended = asyncio.create_task(_end_of(submitted))
        try:
            ends: tuple[asyncio.Future[Any], ...] = (attended, ended, self.interruption)
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if attended.done():
                return attended.result()
            raise ended.result() if ended.done() else RunInterrupted(self.interruption.result())
        finally:
            del self._callers[number]
            await _stop(attended, ended)
            while not callers.empty():
                callers.get_nowait().close()
            submitted.release()

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        channel = Channel(reader, writer)
        with suppress(OSError, EOFError):
            async with asyncio.timeout(_GREETING_SECONDS):
                passcode = await reader.readexactly(PASS_BYTES)
            token, number = passcode[: len(self._token)], passcode[len(self._token) :]
            callers = self._callers.get(number.decode("latin-1"))
            if hmac.compare_digest(token, self._token.encode()) and callers is not None:
                return callers.put_nowait(channel)
        return channel.close()

    async def _attended(self, callers: asyncio.Queue[Channel], job: Job, host: Host) -> Outcome:
        channel = await callers.get()
        talk = asyncio.create_task(self._talk(channel, job, host))
        # A machine can vanish without hanging up. Dask then gives its task to another worker.
        successor = asyncio.create_task(callers.get())
        try:
            await asyncio.wait((talk, successor), return_when=asyncio.FIRST_COMPLETED)
            if successor.done():
                successor.result().close()
            if not talk.done():
                raise WorkerLost("its worker fell silent")
            return talk.result()
        except Hangup:
            raise WorkerLost("its worker hung up") from None
        finally:
            channel.close()
            await _stop(talk, successor)

    async def _talk(self, channel: Channel, job: Job, host: Host) -> Outcome:
        channel.send("job", {**vars(job), "messages": [dict(m) for m in job.messages]})
        try:
            async with asyncio.TaskGroup() as requests:
                return await self._hear(channel, host, requests)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _hear(self, channel: Channel, host: Host, requests: asyncio.TaskGroup) -> Outcome:
        while True:
            match await channel.receive():
                case "ask" | "forward" | "tool" | "examples" as kind, [number, arguments]:
                    requests.create_task(_answer(channel, host, kind, number, arguments))
                case "contract", [number, _]:
                    channel.send("reply", [number, base64.b64encode(self._pickled).decode()])
                case "warning", text:
                    self._notify_once(f"On a worker: {text}")
                case "outcome", fields:
                    return Outcome(**{**fields, "steps": [Step(**s) for s in fields["steps"]]})
                case _, trouble:
                    raise WorkerLost(str(trouble))


async def _answer(channel: Channel, host: Host, kind: str, number: int, arguments: Any) -> None:
    reply: Any
    try:
        if kind == "ask":
            messages, temperature, options = arguments
            text = await host(messages, temperature, **options)
            reply = [text, getattr(text, "message", None)]
        else:
            reply = await getattr(host, kind)(*arguments)
    except CallRefused as refusal:
        channel.send("refused", [number, str(refusal)])
    else:
        channel.send("reply", [number, reply])


async def _end_of(submitted: Any) -> Exception:
    """What it means that the Dask task has ended, when no outcome has come."""
    try:
        await submitted
    except Exception as error:
        cause = " ".join(str(error).split())[:400] or type(error).__name__
        return WorkerLost(f"a worker failed: {cause}")
    return WorkerLost("its worker gave no outcome")


async def _stop(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
