"""Run a shell command confined."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sandbox.errors import ChildFailed
from sandbox.host import Sandbox
from sandbox.launch import THREAD_COUNTS
from sandbox.limits import Limits, Profile

_KEPT_CHARS = 1 << 20  # of each stream, from its end
_ONLY_FOR_PYTHON_CHILDREN = (*THREAD_COUNTS, "MALLOC_ARENA_MAX")  # they would skew a benchmark


@dataclass(frozen=True)
class Ran:
    stdout: str
    stderr: str
    failure: ChildFailed | None  # of the kind `raised` for another exit status than 0


async def run_command(
    sandbox: Sandbox,
    command: str,
    *,
    profile: Profile,
    limits: Limits,
    stdin: str = "",
    given: Mapping[str, str] | None = None,
) -> Ran:
    """`profile` must be wide. What was printed is kept even if a limit ends the command.

    Each text in `given` is put in a file, whose path is in the variable of that name.
    """
    streams, printed = ["", ""], 0

    async def keep(batch: Any) -> None:
        nonlocal streams, printed
        match batch:
            case [str(out), str(err)]:
                streams = [(a + b)[-_KEPT_CHARS:] for a, b in zip(streams, batch, strict=True)]
                printed += len(out) + len(err)
            case _:
                raise ChildFailed("bad frame", "sent something other than its output")
        if printed > limits.printed_chars:
            raise ChildFailed("too large", f"printed more than {limits.printed_chars:,} characters")

    unset = unset_for_commands(profile)
    payload = {"command": command, "stdin": stdin, "given": dict(given or {}), "unset": unset}
    async with sandbox.child("sandbox.command_guest", limits=limits, profile=profile) as child:
        try:
            failure = failure_of(await child.call("run", payload, serve=keep))
        except ChildFailed as ending:
            failure = ending
    stdout, stderr = (text.replace(str(child.scratch), "$TMPDIR") for text in streams)
    return Ran(stdout, stderr, failure)


def unset_for_commands(profile: Profile) -> list[str]:
    return [name for name in _ONLY_FOR_PYTHON_CHILDREN if name not in profile.environment]


def failure_of(status: Any) -> ChildFailed | None:
    if type(status) is not int:
        return ChildFailed("bad frame", "sent something other than an exit status")
    if status < 0:
        return ChildFailed("crashed", f"was ended by signal {-status}")
    return ChildFailed("raised", f"exited with status {status}") if status else None
