"""Where a command runs: confined, in a private and writable copy of the user's folder."""

import contextlib
import os
import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from loaders.door import UNTIMED, Door
from loaders.folders.copies import Copy, private_copy
from loaders.folders.snapshot import Snapshot
from sandbox import ChildFailed, Limits, Profile, Sandbox
from sandbox.command import Ran, run_command
from sandbox.grants import Grants, advice
from sandbox.profiles import equipped

_BUILD_MB = 4096  # that a command may write
_PRINTED_CHARS = 64 << 20
_TEST = re.compile(r"(?i)(^|[/_.-])(tests?|specs?|bench(es|marks?)?|conftest|eval\w*)([/_.-]|$)")
_CODE = re.compile(r".*\.(py|sh|c|cc|cpp|cu|h|hpp|rs|go|java|[cm]?js|ts|rb|jl|R|pl)|(.*/)?Makefile")
_ABSENT = re.compile(r"(?im)^.*(no such file|not found|cannot open|ENOENT|does not exist).*$")
_NOT_A_COMMAND = re.compile(r"([^\s:]{1,100}): (?:command )?not found")


@dataclass(frozen=True, kw_only=True)
class Workspace:
    snapshot: Snapshot
    command: str
    grants: Grants = field(default_factory=Grants)
    hidden: tuple[Path, ...] = ()  # such as the tasks, which may lie in a package that it imports
    seconds: float = 300.0
    memory_mb: int = 4096

    @property
    def limits(self) -> Limits:
        return Limits(
            wall_seconds=self.seconds,
            memory_mb=self.memory_mb,
            printed_chars=_PRINTED_CHARS,
            scratch_mb=_BUILD_MB + self.snapshot.megabytes,
            processes=128 + 16 * (os.cpu_count() or 1),  # a build starts threads for each core
        )

    @cached_property
    def judges(self) -> list[str]:
        """The code that the command names, and then that of tests and benchmarks."""
        words = {word.removeprefix("./") for word in re.findall(r"[\w./+-]+", self.command)}
        words |= {f"{word.replace('.', '/')}.py" for word in words}
        words |= {"Makefile"} if "make" in words else set()
        code = [p for p, e in self.snapshot.entries.items() if e.is_file and _CODE.fullmatch(p)]
        named = [path for path in code if path in words]
        return [*named, *(path for path in code if _TEST.search(path) and path not in named)]

    @contextlib.asynccontextmanager
    async def opened(
        self, files: Mapping[str, str], environment: Mapping[str, str] | None = None
    ) -> AsyncIterator[tuple[Copy, Profile]]:
        """A copy that has the candidate's `files`, and the profile of a child that works in it."""
        snapshot = self.snapshot
        entries = snapshot.with_files(files) | snapshot.links()
        async with private_copy(str(snapshot.origin), entries) as copy:
            profile = equipped(
                self.grants,
                self.memory_mb,
                workspace=copy.root,
                origin=snapshot.origin,
                command=self.command,
                hidden=self.hidden,
            )
            readable = (*profile.readable, *(snapshot.origin / path for path in snapshot.borrowed))
            variables = {**profile.environment, **(environment or {})}
            yield copy, replace(profile, readable=readable, environment=variables)

    async def run(
        self,
        sandbox: Sandbox,
        files: Mapping[str, str],
        *,
        stdin: str = "",
        environment: Mapping[str, str] | None = None,
        given: Mapping[str, str] | None = None,
        door: Door | None = None,
    ) -> Ran:
        """For `given`, see `run_command`. With a `door`, the caller keeps the clock."""
        limits = replace(self.limits, wall_seconds=UNTIMED) if door else self.limits
        async with self.opened(files, environment) as (copy, profile):
            profile = door.opened_in(profile) if door else profile
            ran = await run_command(
                sandbox, self.command, profile=profile, limits=limits, stdin=stdin, given=given
            )
            ran = replace(ran, failure=ran.failure or self._tampering(copy, files))
        return self.explained(ran, profile, door)

    def explained(self, ran: Ran, profile: Profile, door: Door | None = None) -> Ran:
        """Without secrets and random names. A failure's cause ends with grants that might help."""
        failure = ran.failure
        out, err = (
            self.grants.masked(text.replace(str(profile.workspace), "."))
            for text in (ran.stdout, door.masked(ran.stderr) if door else ran.stderr)
        )
        if failure:
            output = f"{out[-20_000:]}\n{err[-20_000:]}"
            hints = [*advice(output, profile), *self._absent(output)]
            failure = ChildFailed(failure.kind, "\n".join((failure.cause, *hints)))
        return Ran(out, err, failure)

    def _tampering(self, copy: Copy, files: Mapping[str, str]) -> ChildFailed | None:
        for path in self.judges:
            if path not in files and not copy.reads(path, self.snapshot.entries[path].data):
                return ChildFailed("raised", f"changed {path}, which is frozen")
        return None

    def _absent(self, output: str) -> list[str]:
        """What the user's folder has and its copy lacks."""
        origin = self.snapshot.origin
        hints = [f"There is no {name} on your PATH." for name in _NOT_A_COMMAND.findall(output)]
        for line in _ABSENT.finditer(output):
            for word in re.findall(r"[\w./-]+", line[0])[:50]:
                path = os.path.normpath(word.rstrip(".") or ".")
                if not re.search(r"[./]\w", path) or os.path.isabs(path):
                    continue
                if path in self.snapshot.entries:
                    continue
                if os.path.exists(original := Path(os.path.normpath(origin / path))):
                    how = "" if original.is_relative_to(origin) else ", by that absolute path"
                    hints.append(
                        f"The copy lacks {path}; --allow-read {original} would let it be read{how}."
                    )
        return list(dict.fromkeys(hints))[:5]
