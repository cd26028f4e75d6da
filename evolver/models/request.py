"""What goes into the gateway, and what comes out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from archive.usage import Usage

Role = Literal["worker", "architect", "judge", "embedding"]
Finish = Literal["stop", "length", "refused", "overflow"]


@dataclass(frozen=True, kw_only=True)
class Request:
    role: Role
    messages: Sequence[Mapping[str, str]]
    temperature: float = 0.0
    salt: str = ""  # tells apart requests that are equal but must each be sent
    model: str | None = None  # in place of the role's own, on the role's endpoint
    priority: int = 0  # lower goes first when calls must wait


@dataclass(frozen=True, kw_only=True)
class Reply:
    key: str  # names the request in the journal
    text: str  # without reasoning; for a refusal or an overflow, what the provider said
    finish: Finish
    usage: Usage  # what it cost when it was first sent


class Completer(Protocol):
    async def complete(self, request: Request) -> Reply:
        """Raises `RunInterrupted` on provider trouble, and `BudgetExhausted` at the cap."""
