"""The values of a record's fields, in the shapes that people give them."""

from __future__ import annotations

import ast
import json
import math
import warnings
from collections.abc import Mapping
from contextlib import suppress
from string import ascii_uppercase
from typing import Any

from evolver.errors import BadInput

_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, float):
        return math.isnan(value)  # how pandas writes an empty cell
    return value is None or (isinstance(value, list | tuple | Mapping) and not value)


def as_text(value: Any, what: str) -> str:
    if isinstance(value, list | tuple | Mapping):
        raise BadInput(f"{what} must be text, not {value!r:.60}")
    if is_blank(value) and not isinstance(value, str):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return f"{value:.0f}"
    text = str(value)
    try:
        text.encode()
    except UnicodeEncodeError:  # half of an emoji, which no database or terminal takes
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def unpacked(value: Any) -> Any:
    """The list or object that a table's cell holds as JSON or as Python; else the value itself."""
    if isinstance(value, str) and value[:1] + value[-1:] in ("[]", "{}"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(*_UNREADABLE), warnings.catch_warnings(action="ignore"):
                if isinstance(parsed := parse(value), list | dict):
                    return parsed
    return value


def as_texts(value: Any, what: str, keys: tuple[str, ...] = ("text",)) -> tuple[str, ...]:
    """One text or a list of them, where an object stands for what it has under one of `keys`."""

    def inner(item: Any) -> Any:
        if isinstance(item, Mapping):
            return next((item[key] for key in item if str(key).lower() in keys), item)
        return item

    value = inner(value)
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(filter(None, (as_text(inner(item), what).strip() for item in items)))


def with_choices(query: str, choices: Any, answer: Any) -> tuple[str, Any]:
    """The query with its choices as lettered options, and the answer as one of those letters."""
    options = as_texts(choices, "a choice")
    if not 2 <= len(options) <= len(ascii_uppercase):
        raise BadInput(f"choices must be a list of 2 to 26 texts, not {choices!r:.60}")
    lines = [f"({letter}) {text}" for letter, text in zip(ascii_uppercase, options, strict=False)]
    query = "\n".join([query, "Options:", *lines])
    if not isinstance(answer, str | int | float):
        return query, answer
    text = as_text(answer, "an answer").strip()
    is_index = type(answer) is int and not any(type(choice) is int for choice in choices)
    if text in options and not is_index:
        return query, f"({ascii_uppercase[options.index(text)]})"
    if is_index or text.isdecimal():
        if text not in map(str, range(len(options))):
            raise BadInput(f"the answer {text:.20} is not one of {len(options)} choices from 0")
        return query, f"({ascii_uppercase[int(text)]})"
    return query, answer
