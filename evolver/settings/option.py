"""How a setting is declared: once, for its flag, its config key and its variable."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Option:
    """Field `max_calls` is the flag `--max-calls`, the key `max_calls` and `EVOLVER_MAX_CALLS`."""

    help: str
    env: tuple[str, ...] = ()  # further variables, tried after our own
    minimum: float | None = None
    maximum: float | None = None
    main: bool = False  # one of the few that `--help` shows first
    flag: bool = True  # false for a setting that only files and variables give
    secret: bool = False  # never saved, shown or logged
    path: bool = False  # made absolute where it names a file, so that a run resumes anywhere
    json: bool = False  # an object, kept as its JSON text
    resumable: bool = False  # `resume` may change it


def option(default: T, help: str, **details: Any) -> T:
    return field(default=default, metadata={"option": Option(help, **details)})
