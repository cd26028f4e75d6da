"""A named series of model calls, with its bills."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from archive.usage import Usage, total
from evolver.errors import RunInterrupted
from evolver.models.request import Completer, Reply, Request, Role
from evolver.models.vectors import Embedding


class Meter:
    """Calls on behalf of one trial or proposal. Make them in an order that timing cannot change."""

    def __init__(self, gateway: Completer, scope: str, *, repeat: int = 0, priority: int = 0):
        self._gateway = gateway
        self._scope = scope
        self._repeat = repeat
        self._priority = priority
        self._asked = 0
        self.bills: list[tuple[str, Usage]] = []  # call key and cost, shared calls included

    @property
    def usage(self) -> Usage:
        return total(usage for _, usage in self.bills)

    async def ask(
        self,
        role: Role,
        messages: Sequence[Mapping[str, str]],
        temperature: float = 0.0,
        *,
        attempt: int = 0,
        model: str | None = None,
    ) -> Reply:
        """Number a re-ask with `attempt`, or at temperature 0 it gets the same reply again."""
        self._asked += 1
        if temperature > 0:
            salt = f"{self._scope}/{self._asked}"
        else:
            salt = f"{self._repeat}/{attempt}" if self._repeat or attempt else ""
        request = Request(
            role=role,
            messages=messages,
            temperature=temperature,
            salt=salt,
            model=model,
            priority=self._priority,
        )
        reply = await self._gateway.complete(request)
        self.bills.append((reply.key, reply.usage))
        return reply

    async def embed(self, texts: Sequence[str], model: str) -> list[Embedding]:
        """One call, with one vector for each text."""
        messages = [{"role": "user", "content": text} for text in texts]
        request = Request(role="embedding", messages=messages, model=model, priority=self._priority)
        reply = await self._gateway.complete(request)
        self.bills.append((reply.key, reply.usage))
        if reply.finish != "stop":
            raise RunInterrupted(f"the embedding model {model} refused a text: {reply.text}")
        return [Embedding(model, packed) for packed in reply.text.split()]
