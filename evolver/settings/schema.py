"""Every setting by its flat name, and the check of a value against its declaration."""

from __future__ import annotations

import difflib
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from evolver.errors import BadInput
from evolver.settings.groups import Settings
from evolver.settings.option import Option

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_LARGEST = 2**63 - 1  # what the journal can store
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}


@dataclass(frozen=True, kw_only=True)
class Setting:
    name: str
    group: str
    default: Any
    option: Option
    kind: type  # of one value: bool, int, float or str
    choices: tuple[str, ...]
    optional: bool
    many: bool

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def variables(self) -> tuple[str, ...]:
        return (f"EVOLVER_{self.name.upper()}", *self.option.env)

    def check(self, value: object, where: str) -> Any:
        """`value` as the declared type, from text if need be. `where` names its origin."""
        if value is None and self.optional:
            return None
        if self.option.json:
            return _json_object(value, where)
        if not self.many:
            return self._check_one(value, where)
        if isinstance(value, Mapping):
            value = [f"{key}={item}" for key, item in value.items()]
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(self._check_one(item, where) for item in items)

    def _check_one(self, given: object, where: str) -> Any:
        low, high = self.option.minimum, self.option.maximum
        value = _as_kind(_expanded(given) if self.name.endswith("tokens") else given, self.kind)
        if value is None:
            wanted = _KINDS[self.kind]
        elif self.choices and value not in self.choices:
            wanted = "one of " + ", ".join(self.choices)
        elif low is not None and value < low:
            wanted = f"at least {low:g}"
        elif high is not None and value > high:
            wanted = f"at most {high:g}"
        elif self.kind is int and abs(value) > _LARGEST:
            raise BadInput(f"{where} is too large")
        else:
            return value
        found = "" if self.option.secret else f", not {_describe(given)}"
        raise BadInput(f"{where} must be {wanted}{found}")


@cache
def groups() -> dict[str, type]:
    return get_type_hints(Settings)


@cache
def catalogue() -> dict[str, Setting]:
    """In the order of declaration."""
    found: dict[str, Setting] = {}
    for group, holder in groups().items():
        hints = get_type_hints(holder)
        for field in fields(holder):
            if field.name in found:
                raise TypeError(f"two groups declare the setting {field.name}")
            hint = hints[field.name]
            if optional := get_origin(hint) in (Union, UnionType):
                [hint] = set(get_args(hint)) - {NoneType}
            if many := get_origin(hint) is tuple:
                hint = get_args(hint)[0]
            choices = get_args(hint) if get_origin(hint) is Literal else ()
            found[field.name] = Setting(
                name=field.name,
                group=group,
                default=field.default,
                option=field.metadata["option"],
                kind=str if choices else hint,
                choices=choices,
                optional=optional,
                many=many,
            )
    return found


def find(key: str, where: str = "") -> Setting:
    """The setting called `key`, spelt with `-` or `_`."""
    name = key.replace("-", "_")
    if name not in catalogue():
        hint = suggestion(name, [*catalogue(), *groups()])
        raise BadInput(f"{where}there is no setting {key[:60]!r}{hint}")
    return catalogue()[name]


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word[:60].lower(), list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""


def _expanded(count: object) -> object:
    """`500k`, `1.5M` and `2,000,000` in digits."""
    if not isinstance(count, str):
        return count
    if short := re.fullmatch(r"\s*(\d+(?:\.\d+)?) ?([kmb])\s*", count.lower()):
        return Decimal(short[1]) * 1000 ** " kmb".index(short[2])
    return count.replace(",", "") if re.fullmatch(r"\s*\d{1,3}(,\d{3})+\s*", count) else count


def _json_object(given: object, where: str) -> str:
    try:
        value = json.loads(given) if isinstance(given, str) else given
        if isinstance(value, dict):
            return json.dumps(value, sort_keys=True, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        pass
    raise BadInput(f'{where} must be a JSON object such as {{"top_k": 20}}, not {_describe(given)}')


def _as_kind(value: object, kind: type) -> Any:
    """None where `value` is not of that kind."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if kind is str:
        return value if isinstance(value, str) and "\0" not in value else None
    if kind is bool:
        return _TRUTH.get(str(value).strip().lower()) if isinstance(value, str | int) else None
    if isinstance(value, bool) or not (isinstance(value, str) or hasattr(value, "__float__")):
        return None
    try:
        text = str(value)
        if kind is int and text.strip().lstrip("+-").isdecimal():
            return int(text)  # exact, where a float would round
        number = float(text)
    except ValueError:
        return None
    if kind is int:
        return int(number) if number.is_integer() else None
    return number if math.isfinite(number) else None


def _describe(value: object) -> str:
    if isinstance(value, str | float) or (isinstance(value, int) and abs(value) <= _LARGEST):
        return f"{value!r:.60}"
    return "empty" if value is None else f"a {type(value).__name__}"
