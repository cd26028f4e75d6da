"""The form of request that one model takes, learned from its refusals rather than its name."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evolver.models.faults import Fault
from evolver.settings.models import ApiMode

LEAST_CAP = 128  # a reply with less room than this is of no use
_CAP_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_NAMES_CAP = r"max_?(completion_|output_?|new_)?tokens"
_WANTS_RESPONSES = r"v1/responses|responses api|not a chat model|not supported in.{0,20}chat/compl"
_NUMBER = re.compile(r"(?<![\w.-])\d{1,9}(?![\w-])")  # not the digits in a model's name


class Dialect:
    def __init__(self, model: str, mode: ApiMode, notify: Callable[[str], None]) -> None:
        self._model = model
        self._may_switch = mode == "auto"
        self._notify = notify
        self._responses = mode == "responses"
        # Servers that do not know the newer name ignore it, while this one is refused aloud.
        self._cap_name = "max_tokens"
        self._most_tokens: int | None = None
        self._most_temperature: float | None = 2.0

    def body(
        self, messages: Sequence[Mapping[str, str]], temperature: float, cap: int
    ) -> dict[str, Any]:
        cap = min(cap, self._most_tokens or cap)
        body: dict[str, Any] = {"model": self._model}
        if self._responses:
            body |= {"input": messages, "max_output_tokens": cap, "store": False}
        else:
            body |= {"messages": messages, self._cap_name: cap}
        if self._most_temperature is not None:
            body["temperature"] = min(max(0.0, temperature), self._most_temperature)
        return body

    def adapt(self, sent: Mapping[str, Any], fault: Fault) -> int | None:
        """Learn from `fault`. Returns the cap to resend with, or None if no other form would do.

        It judges by what was sent: other calls may have taught the same lesson meanwhile.
        """
        cap: int = next(sent[name] for name in _CAP_NAMES if name in sent)
        if fault.overflow:
            return _cap_beside_prompt(cap, fault)
        if self._may_switch and "messages" in sent and _wants_responses(fault):
            self._responses = True
            return cap
        if not fault.bad_request or fault.says("could not finish the message"):
            return None
        if "temperature" in sent and fault.says(r"\btemperature\b"):
            self._limit_temperature(sent["temperature"])
            return cap
        if "max_tokens" in sent and _wants_newer_cap_name(fault):
            self._cap_name = "max_completion_tokens"
            return cap
        if fault.says(_NAMES_CAP) and cap >= 2 * LEAST_CAP:
            named = [n for n in map(int, _NUMBER.findall(fault.message)) if LEAST_CAP <= n < cap]
            self._most_tokens = min(max(named, default=cap // 2), self._most_tokens or cap)
            self._notify(f"{self._model} refuses the output cap, so it is sent a lower one.")
            return self._most_tokens
        return None

    def _limit_temperature(self, refused: float) -> None:
        if refused <= 1:
            self._most_temperature = None
            self._notify(f"{self._model} refuses a temperature, so it is sent none.")
        elif self._most_temperature is not None:
            self._most_temperature = 1.0  # one hot call must not cost the others their setting


def _wants_responses(fault: Fault) -> bool:
    no_such_path = fault.status in (404, 405) and not fault.says("model")
    return no_such_path or (fault.status < 500 and bool(fault.says(_WANTS_RESPONSES)))


def _wants_newer_cap_name(fault: Fault) -> bool:
    return bool(
        fault.says(r"use\W+max_completion_tokens")
        or fault.says(r"unsupported[_ ]parameter.{0,20}max_tokens|max_tokens\W+is not supported")
    )


def _cap_beside_prompt(cap: int, fault: Fault) -> int | None:
    """Some servers count the output cap towards the context, or towards a limit per minute."""
    if rate := fault.says(r"limit:? (\d+), requested:? (\d+)"):
        room = cap - max(int(rate[2]) - int(rate[1]), LEAST_CAP)
    elif fault.says(rf"output|completion|{_NAMES_CAP}") and fault.says(rf"\b{cap}\b"):
        room = cap // 2
        limit = fault.says(r"context length is (\d+)")
        prompt = fault.says(r"(at least )?(\d+) (input tokens|in the messages|of text input)")
        if limit and prompt and (left := int(limit[1]) - int(prompt[2])) < cap:
            room = min(left, room) if prompt[1] else left
    else:
        return None
    return room if room >= LEAST_CAP else None
