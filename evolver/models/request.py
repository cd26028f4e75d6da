"""What goes into the gateway, and what comes out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from archive.usage import Usage

Role = Literal["worker", "architect", "judge", "embedding"]
Finish = Literal["stop", "length", "refused", "overflow"]
Api = Literal["chat", "responses", "embeddings"]
Json = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Request:
    """Messages and fields are spelt as in Chat Completions, whichever API the model takes."""

    role: Role
    messages: Sequence[Json] = ()
    temperature: float = 0.0
    salt: str = ""  # tells apart requests that are equal but must each be sent
    model: str | None = None  # in place of the role's own, on the role's endpoint
    priority: int = 0  # lower goes first when calls must wait
    max_tokens: int | None = None  # the role's cap holds where this is higher
    own_cap: bool = False  # then `max_tokens` holds, and None is no cap unless a budget needs one
    fields: Json = field(default_factory=dict)  # tools, tool_choice, response_format and so on
    raw: Api | None = None  # then `fields` is a whole body for this API, and is not translated

    @property
    def plain(self) -> bool:
        """Text in, and only text wanted back."""
        texts = (isinstance(v, str) for m in self.messages for v in (m.get("content"), *m.values()))
        return not (self.fields or self.raw) and all(texts)


@dataclass(frozen=True, kw_only=True)
class Reply:
    key: str  # names the request in the journal
    text: str  # without reasoning; for a refusal or an overflow, what the provider said
    finish: Finish  # "stop" also where the model stopped to call tools
    usage: Usage  # what it cost when it was first sent
    # The assistant's turn, to be sent back unchanged. For a plain request it holds only `text`.
    message: Json = field(default_factory=dict, hash=False)
    body: Json | None = field(default=None, hash=False)  # for a raw request: the provider's own
    status: int = 200  # the HTTP status of `body`, which is an error if the request was refused
    delayed: bool = field(default=False, compare=False)  # by failures of the provider, just now


class Completer(Protocol):
    async def complete(self, request: Request) -> Reply:
        """Raises `RunInterrupted` on provider trouble, and `BudgetExhausted` at the cap."""
