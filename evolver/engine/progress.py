"""What a run tells its observer, beside the events of its journal."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from archive.events import Event
from archive.usage import Usage

Phase = Literal["start", "search", "validation", "test"]


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True, kw_only=True)
class Opened:
    """From here on the run can be resumed."""

    folder: Path
    proposals: int | None  # in all, where that is known
    committed: int  # by earlier passes; their events come again first


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """A rough estimate from the sizes of the texts, made before anything is spent."""

    trial: Usage
    proposal: Usage  # with its evaluation
    final: Usage  # validation and test
    proposals: int | None  # that the limits allow; None where only time limits them
    total: Usage | None
    warning: str = ""
    power: str = ""  # how large a gain the test can prove


@dataclass(frozen=True, kw_only=True)
class Pulse:
    """Sent about twice a second."""

    phase: Phase
    spent: Usage
    seconds: float
    trials: int
    seconds_left: float | None
    state: str = ""  # as the pages name it, such as `searching` or `waiting for a provider`


Progress = Event | Notice | Opened | Forecast | Pulse
Observer = Callable[[Progress], None]


def ignore(progress: Progress) -> None:
    """The observer of a run that no one watches."""
