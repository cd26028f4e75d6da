"""The child's side of generated code: one run of a sandbox and its solver, or of one test."""

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from loaders.guest import CallRefused, HostLink, Request
from sandbox.restricted import compile_source, new_module

UNASKED_IMPORTS = ("json", "math", "re")  # models forget to import these

_BOOL = re.compile(r"\b(not )?(?:(true|yes)|false|no)\b|(不)?(?:([是对])|否(?!定))", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\d.])-?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?")


class OracleFailed(ValueError):
    """The model gave nothing of the type that was asked for."""


def _as_bool(reply: str) -> bool | None:
    found = _BOOL.search(reply)
    return bool(found[2] or found[4]) != bool(found[1] or found[3]) if found else None


def _as_number(reply: str) -> Decimal | None:
    """The number that opens the reply as a sentence of its own, else the last one."""
    first = _NUMBER.match(reply)
    alone = first and re.match(r"\.\s|[ \t]*[(\n]", reply[first.end() :])
    numbers = _NUMBER.findall(reply)
    return Decimal(numbers[0 if alone else -1].replace(",", "")) if numbers else None


def _as_int(reply: str) -> int | None:
    number = _as_number(reply)
    return int(number) if number is not None and number == int(number) else None


def _as_float(reply: str) -> float | None:
    number = _as_number(reply)
    return float(number) if number is not None and math.isfinite(number) else None


_TYPES: dict[type, tuple[str, Callable[[str], Any]]] = {
    bool: ("Reply with only True or False.", _as_bool),
    int: ("Reply with only one integer.", _as_int),
    float: ("Reply with only one number.", _as_float),
    str: ("Reply with only the answer.", str),
}


class Guest:
    def __init__(self, request: Request) -> None:
        self._host = HostLink(request)

    def start(self, imports: list[str], restricted: bool, texts: dict[str, str]) -> None:
        self._restricted = restricted
        self._names = vars(new_module("generated", imports, restricted=restricted))
        self._names.update({name: __import__(name) for name in UNASKED_IMPORTS}, **texts)
        self._names.update(_oracle=self._oracle, true=True, false=False, null=None)

    def execute(self, source: str, name: str) -> None:
        exec(compile_source(source, f"<{name}>", restricted=self._restricted), self._names)

    def solve(self, source: str) -> str:
        self._names.pop("FINAL_ANSWER", None)  # the sandbox's placeholder is no answer
        self.execute(source, "solver")
        answer = self._names.get("FINAL_ANSWER")
        if isinstance(answer, dict | list | tuple):
            return json.dumps(answer, ensure_ascii=False, default=str)
        return "" if answer is None else str(answer)

    def test(self, name: str, answer: str) -> None:
        if self._names[name](answer) is False:
            raise AssertionError("the test returned False")

    def _oracle(self, prompt: str, return_type: type = str) -> Any:
        if return_type not in _TYPES:
            raise OracleFailed("return_type must be bool, int, float or str")
        instruction, read = _TYPES[return_type]
        messages = [{"role": "user", "content": f"{prompt}\n\n{instruction}"}]
        try:
            [reply] = self._host.ask([{"messages": messages, "temperature": 0.0}])
        except CallRefused as refusal:
            raise OracleFailed(str(refusal)) from None
        value = read(reply.strip())
        if value is None:
            raise OracleFailed(f"the reply {reply[:200]!r} holds no {return_type.__name__}")
        return value
