"""Processes of an application that stay up, and answer one task after another."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary, WeakValueDictionary

from loaders.door import UNTIMED, Door
from loaders.folders.workspace import Workspace
from sandbox import Child, ChildFailed, Sandbox
from sandbox.command import Ran, failure_of, unset_for_commands

_MOST_IDLE = 16  # of all candidates together


class Resident:
    """One process, with a door of its own. After any failure, the next task starts it anew."""

    def __init__(self, sandbox: Sandbox, source: str, door: Door) -> None:
        self.source = source
        self.door = door
        self._sandbox = sandbox
        self._stack = contextlib.AsyncExitStack()
        self._child: Child | None = None

    @property
    def is_up(self) -> bool:
        return self._child is not None

    async def answer(
        self,
        workspace: Workspace,
        files: Mapping[str, str],
        environment: Mapping[str, str],
        task: str,
    ) -> Ran:
        """The answer is in `stdout`, and all else that was printed is in `stderr`."""
        try:
            child = self._child or await self._start(workspace, files, environment)
            ran = _ran(await child.call("answer", {"task": task}))
        except ChildFailed as failure:
            ran = Ran("", "", failure)
        except BaseException:
            await self.stop()
            raise
        if ran.failure:
            await self.stop()
        return workspace.explained(ran, self._profile, self.door)

    async def stop(self) -> None:
        self._child = None
        await self._stack.aclose()

    async def close(self) -> None:
        await self.stop()
        await self.door.__aexit__()

    async def _start(
        self, workspace: Workspace, files: Mapping[str, str], environment: Mapping[str, str]
    ) -> Child:
        enter = self._stack.enter_async_context
        _, profile = await enter(workspace.opened(files, {**environment, "PYTHONUNBUFFERED": "1"}))
        self._profile = profile = self.door.opened_in(profile)
        limits = replace(workspace.limits, wall_seconds=UNTIMED)
        guest = "loaders.folders.resident_guest"
        self._child = child = await enter(
            self._sandbox.child(guest, limits=limits, profile=profile)
        )
        child.post("start", {"command": workspace.command, "unset": unset_for_commands(profile)})
        return child


def _ran(result: object) -> Ran:
    match result:
        case [str(answer), str(log), None]:
            return Ran(answer, log, None)
        case [_, str(log), status]:
            ended = ChildFailed("raised", 'ended without a line such as {"answer": "..."}')
            return Ran("", log, failure_of(status) or ended)
    raise ChildFailed("bad frame", "sent something other than its answer")


class Residents:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._idle: list[Resident] = []  # the longest unused first
        self._turns = WeakValueDictionary[str, asyncio.Semaphore]()

    @contextlib.asynccontextmanager
    async def one(self, source: str, most: int) -> AsyncIterator[Resident]:
        """For the block alone. At most `most` of one candidate are in use at once."""
        async with self._turns.setdefault(source, asyncio.Semaphore(most)):
            if resident := next((r for r in reversed(self._idle) if r.source == source), None):
                self._idle.remove(resident)
            else:
                resident = Resident(self._sandbox, source, await Door().__aenter__())
            try:
                yield resident
            except BaseException:
                await resident.close()
                raise
            self._idle.append(resident)
            while len(self._idle) > max(most, _MOST_IDLE):
                await self._idle.pop(0).close()

    async def close(self) -> None:
        del _pools[self._sandbox]
        await asyncio.gather(*(resident.close() for resident in self._idle))


_pools = WeakKeyDictionary[Sandbox, Residents]()


def residents(sandbox: Sandbox) -> Residents:
    """They last as long as the sandbox."""
    if sandbox not in _pools:
        _pools[sandbox] = Residents(sandbox)
        sandbox.closing.push_async_callback(_pools[sandbox].close)
    return _pools[sandbox]
