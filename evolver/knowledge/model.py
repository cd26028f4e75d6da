"""What the knowledge layer asks of models: a vector for a text, and a judgement as JSON."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from archive.journal import Journal
from evolver.errors import BadInput
from evolver.knowledge.store import Store
from evolver.models.gateway import Gateway
from evolver.models.meter import Meter
from evolver.models.request import Role
from evolver.models.vectors import Embedding
from evolver.settings.groups import Settings
from evolver.text.strings import json_objects

Llm = Callable[[str], Awaitable[str]]  # a prompt, and its reply
Embedder = Callable[[Sequence[str]], Awaitable[Sequence[Embedding]]]

_BATCH = 32


@dataclass(frozen=True)
class Models:
    """`ask` is an `Llm` and `embed` an `Embedder`, both through the gateway."""

    meter: Meter
    embedder: str

    async def ask(self, prompt: str) -> str:
        reply = await self.meter.ask("architect", [{"role": "user", "content": prompt}])
        return reply.text if reply.finish == "stop" else ""

    async def embed(self, texts: Sequence[str]) -> list[Embedding]:
        vectors = []
        for start in range(0, len(texts), _BATCH):
            vectors += await self.meter.embed(texts[start : start + _BATCH], self.embedder)
        return vectors


def embedder_for(store: Store, settings: Settings) -> str:
    named, used = settings.models.embedding_model, store.embedder()
    if named and used and named != used:
        raise BadInput(f"{store.name} is embedded with {used}, not {named}: drop --embedding-model")
    return named or used or "local"


@asynccontextmanager
async def open_models(
    store: Store, settings: Settings, notify: Callable[[str], None], roles: Sequence[Role] = ()
) -> AsyncIterator[Models]:
    """Outside a run. The budget still holds, for as long as this stays open."""
    embedder = embedder_for(store, settings)
    with Journal.in_memory() as journal:
        gateway = Gateway(settings.models, journal.calls, budget=settings.budget, notify=notify)
        async with gateway:
            gateway.require_endpoints(roles)
            gateway.require_prices(roles)
            await gateway.check("embedding", embedder)
            yield Models(Meter(gateway, "knowledge"), embedder)


def json_object(reply: str, key: str) -> dict[str, Any]:
    """The last outermost object with `key` in a reply, fenced or not. Empty if there is none."""
    found: dict[str, Any] = {}
    end = 0
    for value, place in json_objects(reply):
        if place.start >= end:
            found, end = value if key in value else found, place.stop
    return found
