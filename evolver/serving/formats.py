"""`response_format`. A protocol answers in its own words, so one more call puts them in shape."""

from __future__ import annotations

import json
from dataclasses import dataclass

from evolver.errors import BadInput, NoAnswer
from evolver.models.messages import fields
from evolver.models.meter import Meter
from evolver.models.request import Json

_BRIEF = (
    "Rewrite the answer as one JSON object{shape}. Keep what it says, and add nothing of your own. "
    "Reply with the JSON alone.\n\n[question]\n{query}\n\n[answer]\n{answer}"
)


@dataclass(frozen=True)
class JsonFormat:
    spec: Json  # as Chat Completions spells it

    @classmethod
    def asked_in(cls, body: Json) -> JsonFormat | None:
        """Of a Chat or a Responses request. None for plain text."""
        given = body.get("response_format") or fields(body.get("text")).get("format")
        spec = dict(fields(given))
        kind = spec.pop("type", None)
        if not given or kind == "text":
            return None
        if kind == "json_object":
            return cls({"type": kind})
        described = fields(spec.get("json_schema")) or spec
        if kind != "json_schema" or not isinstance(described.get("schema"), dict):
            raise BadInput(
                "response_format must be text, json_object, or json_schema with a schema"
            )
        return cls({"type": kind, kind: described})

    async def shape(self, query: str, answer: str, meter: Meter) -> str:
        schema = fields(self.spec.get("json_schema")).get("schema")
        if schema is None and _is_object(answer):
            return answer
        shape = "" if schema is None else f" that follows this JSON Schema: {json.dumps(schema)}"
        brief = _BRIEF.format(shape=shape, query=query, answer=answer)
        for spec in (self.spec, None):  # not every provider takes the field
            messages = [{"role": "user", "content": brief}]
            reply = await meter.ask("worker", messages, response_format=spec)
            if reply.finish != "refused":
                break
        found = reply.text[reply.text.find("{") : reply.text.rfind("}") + 1]
        if reply.finish != "stop" or not _is_object(found):
            raise NoAnswer(
                f"response_format cannot be honoured: the worker wrote {reply.text!r:.200} "
                f"for the answer {answer!r:.200}"
            )
        return found


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
