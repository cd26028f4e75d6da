"""What one attempt at a call can come to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from evolver.models.request import Finish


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
    written: int = 0  # bytes of text and reasoning, the bound on tokens in that case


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


Outcome = Answer | Resend | Trouble
