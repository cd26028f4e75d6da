"""The engine's side of the sandbox: it keeps the servers, and hands out children."""

import contextlib
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator
from pathlib import Path
from typing import Self

from sandbox import kernel
from sandbox.child import Child, terms_for
from sandbox.errors import SandboxError
from sandbox.files import remove
from sandbox.limits import STRICT, Limits, Profile
from sandbox.processes import ForkServer, Process, Spawned

__all__ = ["Child", "Sandbox"]


class Sandbox:
    """Use as `async with Sandbox() as sandbox`, within one event loop."""

    def __init__(self, *, require_isolation: bool = False) -> None:
        self.layers = kernel.layers()
        self.warning = self.layers.warning
        if require_isolation and self.warning:
            raise SandboxError(f"{self.warning} Full isolation was required.")
        self._servers: dict[tuple[str, frozenset[str]], ForkServer] = {}
        self.closing = contextlib.AsyncExitStack()  # for children that outlive a trial

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        try:
            await self.closing.aclose()
        finally:
            while self._servers:
                self._servers.popitem()[1].close()

    @contextlib.asynccontextmanager
    async def child(
        self,
        entry: str,
        *,
        limits: Limits | None = None,
        profile: Profile = STRICT,
        preload: Iterable[str] = (),
        seed: int = 0,
    ) -> AsyncIterator[Child]:
        """A fresh confined process, whose whole tree is gone when the block ends.

        `entry` names a module that defines `Guest` (see `sandbox.inside`). It and `preload` are
        trusted: the server imports them once, before confinement.
        """
        limits = limits or Limits()
        with contextlib.ExitStack() as stack:
            try:
                scratch = stack.enter_context(_scratch_folder(profile)) if profile.wide else None
                terms = terms_for(limits, profile, scratch)
                process = await self._start(entry, frozenset(preload), terms, profile.wide)
            except OSError as error:
                raise SandboxError(f"The sandbox cannot start a child: {error}") from error
            writable = [Path(p) for p in (scratch, profile.workspace) if scratch and p]
            child = Child(process, limits, self.layers, writable)
            try:
                await child.start(seed)
                yield child
            finally:
                await child.close()

    async def _start(
        self, entry: str, preload: frozenset[str], terms: bytes, wide: bool
    ) -> Process:
        if not self.layers.fork:
            return Spawned(entry, sorted(preload), self.layers, terms)
        server = self._servers.get((entry, preload))
        if server is None or not server.alive:
            if server:
                server.close()
            server = self._servers[entry, preload] = ForkServer(entry, sorted(preload), self.layers)
        return await server.fork(terms, wide=wide)


@contextlib.contextmanager
def _scratch_folder(profile: Profile) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="evolver-scratch-")).resolve()
    try:
        for name, target in profile.home_links.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(OSError):  # Windows may allow no links
                (folder / name).symlink_to(target)
        yield folder
    finally:
        remove(folder)
