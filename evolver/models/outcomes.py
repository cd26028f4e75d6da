"""What one attempt at a call can come to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from evolver.models.request import Finish, Json

# Seconds for which a fault that is usually the provider's must last, before one request is blamed.
LASTING = 120.0


class Tokens(NamedTuple):
    prompt: int = 0
    completion: int = 0  # reasoning included
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Answer:
    text: str
    finish: Finish
    tokens: Tokens | None  # None if the server did not say
    usd: float | None = None  # if the server did say
    message: Json | None = None
    body: Json | None = None
    status: int = 200
    counted_prompt: int = 0  # where the server counted that alone, so that `tokens` is None


@dataclass(frozen=True)
class Resend:
    """Refused for its form. Send it again at once, with this output cap at most."""

    cap: int


@dataclass(frozen=True)
class Trouble:
    cause: str
    fatal: bool = False  # waiting will not help
    wrong_address: bool = False  # fatal at the start; later it is an outage
    throttled: bool = False
    maybe_billed: bool = False
    retry_after: float | None = None
    if_own: Answer | None = None  # the request's result, should other requests prove to work
    doubt_after: float = 0.0  # seconds of failing before that is asked


Outcome = Answer | Resend | Trouble
