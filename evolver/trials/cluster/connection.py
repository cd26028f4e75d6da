"""Join a Dask cluster for the length of a run, and notice when it can no longer serve."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from evolver.errors import BadInput, MissingExtra, RunInterrupted
from evolver.settings.cluster import ClusterSettings
from evolver.settings.groups import Settings
from evolver.trials.cluster.addresses import Address, listening_address, scheduler_address
from loaders.contract import Contract

if TYPE_CHECKING:
    from evolver.trials.runner import Runner

_POLL_SECONDS = 1.0


class Cluster(NamedTuple):
    run: Runner
    threads: int  # of all workers at the start; a trial takes one


@asynccontextmanager
async def join(
    settings: Settings, contract: Contract, notify: Callable[[str], None]
) -> AsyncIterator[Cluster]:
    if settings.run.kind == "prompt" and settings.prompt.agent != "model":
        # Its contract holds the API keys, to take them out of what the agent prints.
        raise BadInput("an --agent of your own runs only on this machine: drop --cluster")
    scheduler = scheduler_address(settings.cluster)
    listening = listening_address(settings.cluster, scheduler)
    if not find_spec("distributed"):
        raise MissingExtra("--cluster", "cluster")
    from evolver.trials.cluster.driver import Driver

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # we say what went wrong, once
    security, context = _security(settings.cluster, scheduler)
    async with AsyncExitStack() as stack:
        client = await _connect(scheduler, security, settings.cluster.cluster_timeout, stack)
        strict = settings.sandbox.require_isolation
        driver = Driver(client, contract, require_isolation=strict, notify=notify)
        own_host = urlsplit(client.scheduler_comm.comm.local_address).hostname
        server = await driver.listen(listening or Address(own_host, 0, scheduler.tls), context)
        stack.callback(server.close)
        census = _Census(client, scheduler, settings.cluster.cluster_timeout, notify)
        threads = await census.count()
        notify(f"Trials run on {scheduler}, {threads} at a time: one for each worker thread.")
        watch = asyncio.create_task(census.watch(driver.interruption))
        stack.callback(watch.cancel)
        yield Cluster(driver.run, threads)


def _security(settings: ClusterSettings, scheduler: Address) -> tuple[Any, Any]:
    """Dask's security, and the TLS context in which workers call back."""
    from distributed.security import Security

    given = {
        "tls_ca_file": settings.cluster_ca,
        "tls_client_cert": settings.cluster_cert,
        "tls_client_key": settings.cluster_key,
    }
    files = {name: path for name, path in given.items() if path}
    security: Any = Security(scheduler.tls, **files)  # type: ignore[no-untyped-call]
    if not scheduler.tls:
        return security, None
    try:
        context = security.get_listen_args("client")["ssl_context"]
    except OSError as error:
        flags = "--cluster-ca, --cluster-cert or --cluster-key"
        raise BadInput(f"cannot load {flags}: {error}") from error
    if context is None:
        raise BadInput(f"{scheduler} needs --cluster-ca, --cluster-cert and --cluster-key")
    return security, context


async def _connect(address: Address, security: Any, seconds: float, stack: AsyncExitStack) -> Any:
    from distributed import Client

    client: Any = Client(  # type: ignore[no-untyped-call]
        str(address), security=security, timeout=seconds, asynchronous=True, set_as_default=False
    )
    try:
        return await stack.enter_async_context(client)
    except Exception as error:
        cause = str(error.__cause__ or error).rpartition(">: ")[2] or type(error).__name__
        raise RunInterrupted(f"cannot reach the Dask scheduler at {address}: {cause}") from error


class _Census:
    def __init__(
        self, client: Any, address: Address, patience: float, notify: Callable[[str], None]
    ) -> None:
        self._client = client
        self._address = address
        self._patience = patience
        self._notify = notify
        self._workers: set[str] = set()

    async def count(self) -> int:
        """The threads of all workers, once there is one."""
        deadline = time.monotonic() + self._patience
        while not (threads := await self._threads()):
            if time.monotonic() > deadline:
                raise RunInterrupted(
                    f"the cluster at {self._address} has had no worker for "
                    f"{self._patience:g} s (--cluster-timeout)"
                )
            await asyncio.sleep(min(_POLL_SECONDS, self._patience / 4))
        return threads

    async def watch(self, interruption: asyncio.Future[str]) -> None:
        try:
            while await self.count():
                await asyncio.sleep(_POLL_SECONDS)
        except RunInterrupted as error:
            interruption.set_result(str(error))

    async def _threads(self) -> int:
        try:
            async with asyncio.timeout(max(self._patience, 10)):
                threads: dict[str, int] = await self._client.nthreads()
        except Exception as error:
            raise RunInterrupted(f"lost the Dask scheduler at {self._address}") from error
        if gone := self._workers - threads.keys():
            self._notify(f"The cluster lost {len(gone)} of {len(self._workers)} workers.")
        self._workers = set(threads)
        return sum(threads.values())
