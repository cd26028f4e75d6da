"""The form of request that one model takes, learned from its refusals rather than its name."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, Literal

from evolver.models.faults import NAMES_CAP, Fault
from evolver.models.messages import chat_messages, responses_fields, responses_input
from evolver.models.request import Api, Json, Request

LEAST_CAP = 128  # a reply with less room than this is of no use
CAP_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# The gateway sets the model and the cap, and reads a reply only when it is whole.
_OURS = ("model", *CAP_NAMES, "stream", "stream_options", "background")
_REASONING = ["reasoning.encrypted_content"]
_WANTS_RESPONSES = (
    r"(use|only|supported).{0,40}(v1/responses|responses api)|not a chat model"
    r"|not supported in.{0,20}chat/compl"
)
_NUMBER = re.compile(r"(?<![\w.-])\d{1,9}(?![\w-])")  # not the digits in a model's name


class Dialect:
    def __init__(
        self, model: str, mode: Api | Literal["auto"], extra: Json, notify: Callable[[str], None]
    ) -> None:
        """`extra` holds the user's fields for every request of the role."""
        self._model = model
        self._may_switch = mode == "auto"
        self._extra = extra
        self._notify = notify
        self._api: Api = "chat" if mode == "auto" else mode
        # Servers that do not know the newer name ignore it, while this one is refused aloud.
        self._cap_name = "max_tokens"
        # A limit holds from the prompt length that met it. That prompt may have been its cause.
        self._most_tokens: tuple[int, int] | None = None
        # By the names of a request's fields, since some models refuse one only beside `top_p`.
        self._most_temperature: dict[frozenset[str], float | None] = {}
        self._asks_for_reasoning = True
        self.answered = False
        self.counts_tokens = False  # some answer has come with its usage

    def body(self, request: Request, cap: int, length: int) -> tuple[Api, dict[str, Any]]:
        """`length` is any measure of the prompt that grows with it."""
        api = request.raw or self._api
        extra = responses_fields(self._extra) if api == "responses" else self._extra
        given = {**extra, **(request.fields if request.raw else self._spelt(request, api))}
        body = {"model": self._model} | {k: v for k, v in given.items() if k not in _OURS}
        if not request.raw:
            body = {name: value for name, value in body.items() if value is not None}
        if api == "embeddings":
            return api, body
        if self._most_tokens and length >= self._most_tokens[0]:
            cap = min(cap, self._most_tokens[1])
        if request.max_tokens or not request.own_cap:
            body["max_output_tokens" if api == "responses" else self._cap_name] = cap
        if (hottest := self._most_temperature.get(frozenset(request.fields), 2.0)) is None:
            body.pop("temperature", None)
        elif isinstance(temperature := body.get("temperature"), int | float):
            body["temperature"] = min(max(0.0, temperature), hottest)
        return api, body

    def _spelt(self, request: Request, api: Api) -> dict[str, Any]:
        if api == "embeddings":
            return {"input": [message["content"] for message in request.messages]}
        body: dict[str, Any] = {"temperature": request.temperature}
        if api == "chat":
            return body | {"messages": chat_messages(request.messages), **request.fields}
        body["store"] = self._extra.get("store", False)
        if request.fields.get("tools") and self._asks_for_reasoning:
            body["include"] = _REASONING  # nothing is stored, so the next turn must bring it back
        return (
            body | responses_fields(request.fields) | {"input": responses_input(request.messages)}
        )

    def adapt(self, request: Request, sent: Json, fault: Fault, length: int) -> int | None:
        """Learn from `fault`. Returns the cap to resend with, or None if no other form would do.

        It judges by what was sent: other calls may have taught the same lesson meanwhile.
        """
        cap: int | None = next((sent[name] for name in CAP_NAMES if name in sent), None)
        if cap is None:
            return None
        if fault.overflow:
            return _cap_beside_prompt(cap, fault)
        if self._may_switch and not request.raw and "input" not in sent and self._switches(fault):
            self._api = "responses"
            return cap
        if not fault.bad_request or fault.says("could not finish the message"):
            return None
        if fault.says(r"\btemperature\b") and self._limits_temperature(request, sent):
            return cap
        if "max_tokens" in sent and _wants_newer_cap_name(fault):
            self._cap_name = "max_completion_tokens"
            return cap
        if sent.get("include") is _REASONING and fault.says(r"encrypted.content|\binclude\b"):
            self._asks_for_reasoning = False
            return cap
        if fault.says(NAMES_CAP) and cap >= 2 * LEAST_CAP:
            named = [n for n in map(int, _NUMBER.findall(fault.message)) if LEAST_CAP <= n < cap]
            self._most_tokens = length, max(named, default=cap // 2)
            self._notify(f"{self._model} refuses the output cap, so it is sent a lower one.")
            return self._most_tokens[1]
        return None

    def _switches(self, fault: Fault) -> bool:
        no_such_path = fault.status in (404, 405) and not fault.says("model") and not self.answered
        return no_such_path or (fault.status < 500 and bool(fault.says(_WANTS_RESPONSES)))

    def _limits_temperature(self, request: Request, sent: Json) -> bool:
        shape, refused = frozenset(request.fields), sent.get("temperature")
        if not isinstance(refused, int | float):  # so the error only quotes a prompt's word
            self._most_temperature.pop(shape, None)
            return False
        if refused <= 1:
            self._most_temperature[shape] = None
            self._notify(f"{self._model} refuses a temperature, so it is sent none.")
        else:  # one hot call must not cost the others their setting
            self._most_temperature.setdefault(shape, 1.0)
        return True


def _wants_newer_cap_name(fault: Fault) -> bool:
    return bool(
        fault.says(r"use\W+max_completion_tokens")
        or fault.says(r"unsupported[_ ]parameter.{0,20}max_tokens|max_tokens\W+is not supported")
    )


def _cap_beside_prompt(cap: int, fault: Fault) -> int | None:
    """Some servers count the output cap towards the context, or towards a limit per minute."""
    if rate := fault.says(r"limit:? (\d+), requested:? (\d+)"):
        room = cap - max(int(rate[2]) - int(rate[1]), LEAST_CAP)
    elif fault.says(rf"output|completion|{NAMES_CAP}"):
        if not fault.says(rf"\b{cap}\b|tokens\W* \+ "):
            return None
        room = cap // 2
        limit = fault.says(r"(?:context length is|must be <=) (\d+)")
        prompt = fault.says(r"(at least )?(\d+) (`?inputs?`? tokens|in the messages|of text input)")
        if limit and prompt and (left := int(limit[1]) - int(prompt[2])) < cap:
            room = min(left, room) if prompt[1] else left
    else:
        return None
    return room if room >= LEAST_CAP else None
