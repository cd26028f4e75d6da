"""The child's side of a session: it builds the seed and runs the methods that the engine names."""

import binascii
import marshal
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from numbers import Number
from types import CodeType, ModuleType
from typing import Any

import protocols
from loaders.imports import PROTOCOL_MODULES
from protocols.base import Json, Message, Reply, Seed, attach
from sandbox.restricted import compile_source, new_module

Request = Callable[[Any], Any]

_BASES = {name: getattr(protocols, name) for name in protocols.__all__}


class CallRefused(RuntimeError):
    """What a candidate can catch when the model refuses its request, or finds it too long."""


class ToolFailed(RuntimeError):
    """What a candidate can catch when a tool raises."""


_ERRORS = {"refused": CallRefused, "failed": ToolFailed, "invalid": ValueError}


def _stand_ins() -> dict[str, ModuleType]:
    modules: dict[str, ModuleType] = {}
    for name in PROTOCOL_MODULES:
        module = modules[name] = ModuleType(name)
        vars(module).update(_BASES)
        package, _, leaf = name.rpartition(".")
        if package:
            setattr(modules.setdefault(package, ModuleType(package)), leaf, module)
    return modules


_STAND_INS = _stand_ins()


class HostLink:
    """Its requests are answered by `Session.serve`."""

    def __init__(self, request: Request) -> None:
        self._request = request

    def ask(self, calls: Sequence[Json]) -> list[str]:
        replies = self._send("ask", calls)
        return [reply if isinstance(reply, str) else Reply(*reply) for reply in replies]

    def tool(self, name: str, arguments: Sequence[Any], keywords: Json) -> Any:
        return self._send("tool", [name, arguments, keywords])

    def examples(self, count: int, like: str) -> list[dict[str, str]]:
        return list(self._send("examples", [count, like]))

    def _send(self, kind: str, body: Any) -> Any:
        [(tag, value)] = self._request({kind: body}).items()
        if tag in _ERRORS:
            raise _ERRORS[tag](value)
        return value


def _seed_class(module: ModuleType, code: CodeType) -> type[Seed]:
    """The last top-level class that derives from a base class."""
    order = {part.co_name: n for n, part in enumerate(code.co_consts) if type(part) is CodeType}
    seeds = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and Seed in value.__mro__ and value.__module__ == module.__name__
    ]
    if not seeds:
        raise TypeError(f"no class derives from one of {', '.join(_BASES)}")
    return max(seeds, key=lambda seed: order.get(seed.__name__, -1))


class Guest:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._held: dict[str, Any] = {}

    def compile(self, source: str, restricted: bool) -> str:
        code = compile_source(source, restricted=restricted)
        return binascii.b2a_base64(marshal.dumps(code)).decode()

    def load(
        self,
        compiled: str,
        restricted: bool,
        imports: list[str],
        context: str,
        messages: list[Message],
    ) -> None:
        code = marshal.loads(binascii.a2b_base64(compiled))
        module = new_module("candidate", imports, _STAND_INS, restricted=restricted)
        vars(module).update(_BASES)
        exec(code, vars(module))
        self._seed = _seed_class(module, code)()
        attach(self._seed, HostLink(self._request), messages)
        self._held.update(context=context, messages=messages)

    def call(
        self, method: str, arguments: list[Mapping[str, Any]], returns: str, keep: str | None
    ) -> str | bool | None:
        values = [self._held[a["held"]] if "held" in a else a["value"] for a in arguments]
        result = getattr(self._seed, method)(*values)
        if returns == "bool":
            result = bool(result)
        elif returns == "str" and not isinstance(result, str):
            if not isinstance(result, Number):
                raise TypeError(f"{method} must return a str, not {type(result).__name__}")
            result = str(result)
        if keep:
            self._held[keep] = result
        return None if keep else result

    def fetch(self, names: list[str]) -> list[Any]:
        return [self._held[name] for name in names]

    def annotate(self, held: str, key: str, text: str) -> None:
        value = self._held[held]
        if isinstance(value, MutableMapping):
            value[key] = text
        elif isinstance(value, str):
            self._held[held] = f"{value}\n\n{text}"
