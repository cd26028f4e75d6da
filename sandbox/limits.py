"""How much a child may use, and what it may reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike

MB = 1 << 20
SCRATCH = "\0"  # in the value of a variable, stands for the child's scratch folder


@dataclass(frozen=True, kw_only=True)
class Limits:
    wall_seconds: float = 30.0  # over all calls, not counting waits for the engine
    memory_mb: int = 1024  # beyond what the server had already loaded
    frame_bytes: int = 8 * MB  # one result or request from the child
    printed_chars: int = 1_000_000
    scratch_mb: int = 256  # wide profile only
    processes: int = 64  # wide profile only; a thread counts as one


@dataclass(frozen=True, kw_only=True)
class Profile:
    """By default a child is one thread that reads Python's libraries and writes nothing."""

    wide: bool = False  # adds a scratch folder, threads, child processes and the system's programs
    readable: tuple[str | PathLike[str], ...] = ()  # more files and folders, read-only
    listable: tuple[str, ...] = ()  # folders whose names it may read, but not their files
    python_path: tuple[str, ...] = ()  # where else it imports from
    environment: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    # The rest is for the wide profile only.
    workspace: str | PathLike[str] | None = None  # a second writable folder, in which it starts
    home_links: Mapping[str, str] = field(default_factory=dict, hash=False)  # to readable paths
    gpu: bool = False
    door: int | None = None  # a port of 127.0.0.1, which is then all that it can connect to


STRICT = Profile()
