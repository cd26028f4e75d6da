"""The engine's side of the one door out of a trial: models, the user's tools and train examples."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from archive.hashing import digest
from archive.journal import Journal
from evolver.errors import Diverged
from evolver.models import wire
from evolver.models.messages import objects
from evolver.models.meter import Meter
from evolver.models.request import Api
from evolver.tasks.task import Task
from evolver.trials.examples import Examples
from evolver.trials.tools import Tool
from loaders.contract import CallRefused, Json, Message
from protocols.base import Reply

# By these a provider would fetch, search, or call other models: no budget could bound that, and
# it would be a way out of the sandbox.
_HOSTED_FIELDS = (
    *("previous_response_id", "conversation", "prompt", "background", "web_search_options"),
    *("models", "fallbacks", "plugins", "data_sources", "search_parameters"),
    *("api_base", "base_url"),
)
_HOSTED_PARTS = ("file_id", "file_url")
_OWN_TOOLS = ("function", "custom")


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What candidates may ask for beside the worker model."""

    models: Mapping[str, str] = field(default_factory=dict)  # for each name, the model it means
    embeds: Mapping[str, bool] = field(default_factory=dict)  # of the names whose kind we know
    trusted: bool = False  # the caller is the user's own code, and may ask for anything
    tools: Mapping[str, Tool] = field(default_factory=dict)
    examples: Examples = field(default_factory=Examples)


class TrialHost:
    """A `loaders.contract.Host`. With no `journal`, what tools return is not kept."""

    def __init__(
        self,
        meter: Meter,
        offer: Offer,
        task: Task,
        journal: Journal | None = None,
        scope: str = "",
    ) -> None:
        self._meter = meter
        self._offer = offer
        self._task = task
        self._journal = journal
        self._scope = scope
        self._tool_calls = 0

    async def __call__(
        self, messages: Sequence[Message], temperature: float = 0.0, **options: Any
    ) -> str:
        options["model"] = self._permitted({**options, "messages": messages})
        reply = await self._meter.ask("worker", messages, temperature, **options)
        if reply.finish == "overflow":
            raise CallRefused(f"the request is too long for the model: {reply.text}")
        if reply.finish == "refused":
            raise CallRefused(f"the model refused the request: {reply.text}")
        return Reply(reply.text, reply.message) if "tools" in options else reply.text

    async def forward(self, api: str, body: Json) -> Json:
        if api == "models":
            listed = [{"id": name, "object": "model"} for name in self._offer.models]
            return _http(200, {"object": "list", "data": listed})
        try:
            if not body.get("model"):
                raise CallRefused("the request names no model")
            model = self._permitted(body, embeds=api == "embeddings")
        except CallRefused as refusal:
            error = wire.error_body("invalid_request_error", str(refusal))
            return _http(400, error) | {"refusal": str(refusal)}
        reply = await self._meter.forward(
            cast(Api, api), body, model=model, own_cap=self._offer.trusted
        )
        whole = reply.body or {}
        answer = _http(reply.status, whole) | {"delayed": reply.delayed}
        if reply.status == 200 and body.get("stream") and api != "embeddings":
            events = (
                wire.chat_stream(whole, body) if api == "chat" else wire.responses_stream(whole)
            )
            answer |= {"type": "text/event-stream", "text": events}
        return answer

    async def tool(self, name: str, arguments: Sequence[Any], keywords: Json) -> Json:
        tools, journal = self._offer.tools, self._journal
        if name not in tools:
            offered = f"there are {', '.join(tools)}" if tools else "--tool offers one"
            return {"failed": f"there is no tool {name!r:.80}; {offered}"}
        if journal is None:
            return await tools[name].call(arguments, keywords)
        self._tool_calls += 1
        key = f"tool/{digest(self._scope, self._tool_calls, name, arguments, keywords)}"
        if (stored := journal.decision(key)) is None:
            if not journal.database.writes:
                raise Diverged(f"the journal holds no result of a call of the tool {name}")
            reply = await tools[name].call(arguments, keywords)
            with journal.database.transaction():
                journal.set_decision(key, stored := journal.database.put_text(json.dumps(reply)))
        return dict(json.loads(journal.database.text(stored)))

    async def examples(self, count: int, like: str) -> list[dict[str, str]]:
        return self._offer.examples.pick(self._task, count, like)

    def _permitted(self, body: Json, *, embeds: bool = False) -> str | None:
        """The model to call, or None for the worker. Raises `CallRefused`."""
        offer, name = self._offer, body.get("model")
        if not offer.trusted and (hosted := _hosted(body)):
            raise CallRefused(f"{hosted} is not passed on, since the provider would act by itself")
        if name is None:
            return None
        if not (isinstance(name, str) and name.isprintable()):
            raise CallRefused("model must be a name")
        if name not in offer.models and not offer.trusted:
            raise CallRefused(
                f"the model {name[:80]} is not among those allowed ({', '.join(offer.models)}); "
                "--allow-model adds one"
            )
        # A provider refuses even a plain request of that kind, which would stop the run.
        if offer.embeds.get(name, embeds) != embeds and not offer.trusted:
            flag = "--embedding-model" if embeds else "--worker-model"
            raise CallRefused(f"the model {name} is not for this kind of call; {flag} names one")
        return offer.models.get(name, name)


def _http(status: int, body: Json) -> dict[str, Any]:
    return {"status": status, "type": "application/json", "text": json.dumps(body)}


def _hosted(body: Json) -> str | None:
    found = [name for name in _HOSTED_FIELDS if body.get(name) not in (None, False)]
    if body.get("service_tier") not in (None, "auto", "default", "flex"):  # above the known price
        found.append("service_tier")
    kinds = (tool.get("type", "function") for tool in objects(body.get("tools")))
    found += (f"the tool {kind!s:.80}" for kind in kinds if kind not in _OWN_TOOLS)
    pending = [*objects(body.get("messages")), *objects(body.get("input"))]
    while pending:
        part = pending.pop()
        found += (name for name in _HOSTED_PARTS if part.get(name))
        found += ["item_reference"] * (part.get("type") == "item_reference")
        pending += objects([part.get("file")])
        for name in ("content", "output", "response_items"):
            pending += objects(part.get(name))
    return next(iter(found), None)
