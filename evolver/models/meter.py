"""A named series of model calls, with its bills."""

from __future__ import annotations

import bisect
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from archive.hashing import digest
from archive.usage import Usage, total
from evolver.errors import RunInterrupted
from evolver.models.dialect import CAP_NAMES
from evolver.models.request import Api, Completer, Json, Reply, Request, Role
from evolver.models.vectors import Embedding

_DEFAULT_TEMPERATURE = 1.0  # most providers'
_NOT_FORWARDED = ("model", "stream", "stream_options", *CAP_NAMES)


class Meter:
    """The calls of one trial or proposal. Begin them in an order that timing cannot change."""

    def __init__(self, gateway: Completer, scope: str, *, repeat: int = 0, priority: int = 0):
        self._gateway = gateway
        self._scope = scope
        self._repeat = repeat
        self._priority = priority
        self._asked = 0
        self.caps: dict[Role, int] = {}  # on a role's replies, beneath the one in the settings
        self._forwarded: Counter[str] = Counter()
        self._batch: int | None = None  # the most texts to embed at once, since more were refused
        self._numbers = itertools.count()
        self._billed: list[int] = []
        # Call key and cost, shared calls included, in the order in which the calls began.
        self.bills: list[tuple[str, Usage]] = []

    @property
    def usage(self) -> Usage:
        return total(usage for _, usage in self.bills)

    async def ask(
        self,
        role: Role,
        messages: Sequence[Json],
        temperature: float | None = 0.0,
        *,
        attempt: int = 0,
        model: str | None = None,
        max_tokens: int | None = None,
        **fields: Any,
    ) -> Reply:
        """Number a re-ask with `attempt`, or at temperature 0 it gets the same reply again.

        `fields` are those of Chat Completions, such as `tools`. One that is None is left out,
        as is a `temperature` of None.
        """
        self._asked += 1
        fields = {name: value for name, value in fields.items() if value is not None}
        if temperature is None:
            temperature, fields["temperature"] = _DEFAULT_TEMPERATURE, None
        return await self._complete(
            role=role,
            messages=messages,
            temperature=temperature,
            salt=f"{self._scope}/{self._asked}" if temperature > 0 else self._greedy_salt(attempt),
            model=model,
            max_tokens=min(filter(None, (max_tokens, self.caps.get(role))), default=None),
            fields=fields,
        )

    async def forward(
        self,
        api: Api,
        body: Json,
        *,
        role: Role = "worker",
        model: str | None = None,
        own_cap: bool = False,
    ) -> Reply:
        """Pass a client's request on. The reply has the provider's `body` and `status`.

        `model` or the role's own is called, whichever the body names, and nothing is streamed.
        These calls may begin in any order.
        """
        fields = {name: value for name, value in body.items() if name not in _NOT_FORWARDED}
        caps = [cap for name in CAP_NAMES if isinstance(cap := body.get(name), int) and cap > 0]
        temperature = 0.0 if api == "embeddings" else body.get("temperature")
        if not isinstance(temperature, int | float):
            temperature = _DEFAULT_TEMPERATURE
        salt = self._greedy_salt(0)
        if temperature > 0:
            self._forwarded[same := digest(api, model, caps, fields)] += 1
            salt = f"{self._scope}/{self._forwarded[same]}"
        return await self._complete(
            role="embedding" if api == "embeddings" else role,
            temperature=temperature,
            salt=salt,
            model=model,
            max_tokens=min(caps, default=None),
            own_cap=own_cap and api != "embeddings",
            fields=fields,
            raw=api,
        )

    async def embed(self, texts: Sequence[str], model: str) -> list[Embedding]:
        """One vector for each text, in one call unless the model refuses so many at once."""
        vectors: list[Embedding] = []
        while batch := texts[len(vectors) :][: self._batch]:
            messages = [{"role": "user", "content": text} for text in batch]
            reply = await self._complete(role="embedding", messages=messages, model=model)
            if reply.finish == "stop":
                vectors += [Embedding(model, packed) for packed in reply.text.split()]
            elif len(batch) > 1:
                self._batch = len(batch) // 2
            else:
                raise RunInterrupted(f"the embedding model {model} refused a text: {reply.text}")
        return vectors

    def _greedy_salt(self, attempt: int) -> str:
        return f"{self._repeat}/{attempt}" if self._repeat or attempt else ""

    async def _complete(self, **request: Any) -> Reply:
        number = next(self._numbers)
        reply = await self._gateway.complete(Request(priority=self._priority, **request))
        place = bisect.bisect(self._billed, number)
        self._billed.insert(place, number)
        self.bills.insert(place, (reply.key, reply.usage))
        return reply
