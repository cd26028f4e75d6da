"""The models behind the gateway, remote or embedded, each opened when it is first needed."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from archive.usage import Usage
from evolver.models import wire
from evolver.models.dialect import Dialect
from evolver.models.messages import transcript, well_formed
from evolver.models.outcomes import Answer, Outcome, Tokens
from evolver.models.request import Request, Role
from evolver.models.routes import Route, route
from evolver.models.vectors import Embedding
from evolver.settings.models import ModelSettings, is_local

if TYPE_CHECKING:
    from evolver.models.local import LocalModel
    from evolver.models.remote import Remote


@dataclass
class Backend:
    model: str
    endpoint: str  # safe to show
    # Given the output cap, the prompt's length and the call's key.
    send: Callable[[Request, int, int, str], Awaitable[Outcome]]
    hidden_prompt: int = 0  # tokens that the server has billed beyond the prompt's own bytes
    markup: float = 1.0  # the most that the server's own bills have been, over our price for them


class Backends:
    def __init__(self, settings: ModelSettings, notify: Callable[[str], None]) -> None:
        self._settings = settings
        self._notify = notify
        self._open: dict[tuple[Role, str], Backend] = {}
        self._remotes: dict[Route, Remote] = {}
        self._locals: dict[str, LocalModel] = {}
        self._loading = asyncio.Lock()

    async def get(self, role: Role, model: str) -> Backend:
        if (role, model) not in self._open:
            if not is_local(model):
                backend = self._remote(role, model)
            else:
                backend = await (_local_embedder if role == "embedding" else self._local)(model)
            self._open.setdefault((role, model), backend)
        return self._open[role, model]

    async def close(self) -> None:
        for model in self._locals.values():
            model.close()
        for remote in self._remotes.values():
            await remote.close()

    def _remote(self, role: Role, model: str) -> Backend:
        settings = self._settings
        way = route(settings, role)
        if way not in self._remotes:
            from evolver.models.remote import Remote

            self._remotes[way] = Remote(
                way, concurrency=settings.concurrency, deadline=settings.request_timeout
            )
        remote = self._remotes[way]
        mode: Any = "embeddings" if role == "embedding" else getattr(settings, f"{role}_api_mode")
        dialect = Dialect(model, mode, settings.extra_fields(role), self._notify)

        async def send(request: Request, cap: int, length: int, key: str) -> Outcome:
            return await remote.send(dialect, request, cap, length)

        return Backend(model, way.url, send)

    async def _local(self, model: str) -> Backend:
        from evolver.models.local import LocalModel

        async with self._loading:
            if model not in self._locals:
                loading = LocalModel(model.partition(":")[2] or None)
                try:
                    await loading.load()
                except BaseException:
                    loading.close()
                    raise
                self._locals[model] = loading
        local = self._locals[model]

        async def send(request: Request, cap: int, length: int, key: str) -> Outcome:
            seed = int(key[:8], 16)
            reply = await local.complete(_texts(request), request.temperature, cap, seed)
            tokens = Tokens(reply.prompt_tokens, reply.completion_tokens)
            answer = Answer(reply.text, "length" if reply.truncated else "stop", tokens)
            return _with_body(answer, request, model, key)

        return Backend(model, "local", send)


async def _local_embedder(model: str) -> Backend:
    from evolver.models.minilm import load

    encoder = await asyncio.to_thread(load, model.partition(":")[2] or None)

    async def send(request: Request, cap: int, length: int, key: str) -> Outcome:
        texts = [message["content"] for message in _texts(request)]
        return _with_body(await asyncio.to_thread(encoder, texts), request, model, key)

    return Backend(model, "local", send)


def _texts(request: Request) -> list[dict[str, str]]:
    return [{k: well_formed(v) for k, v in message.items()} for message in transcript(request)]


def _with_body(answer: Answer, request: Request, model: str, key: str) -> Answer:
    """What a server would have sent, for a caller that wants it."""
    if request.raw is None:
        return answer
    usage = Usage(1, *(answer.tokens or Tokens())[:2])
    if request.raw == "embeddings":
        vectors = [Embedding(model, packed) for packed in answer.text.split()]
        body = wire.embeddings_body(vectors, usage, request.fields.get("encoding_format"))
        return replace(answer, text=f"[{len(vectors)} vector(s)]", body=body)
    write = wire.chat_body if request.raw == "chat" else wire.responses_body
    return replace(answer, body=write(key, model, answer.text, usage, answer.finish == "length"))
