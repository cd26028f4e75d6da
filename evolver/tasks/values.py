"""The values of a record's fields, in the shapes that people give them."""

from __future__ import annotations

import ast
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from evolver.errors import BadInput

_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_SPAN_KEY = re.compile(r"start|end$|offset|span|(^|_)id$|^answer")  # where a text was found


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


def folded(text: str) -> str:
    """The same whatever the letter case, and however accents, spaces and widths were typed."""
    return unicodedata.normalize("NFKC", text).casefold()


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


def as_answers(value: Any) -> tuple[str, ...]:
    """Each item of a list is right. An object, or a list of them, is one answer in JSON."""
    if isinstance(value, Mapping):
        named = {str(key).lower(): item for key, item in value.items()}
        if "value" in named and isinstance(named.get("aliases"), list):
            value = [named["value"], *named["aliases"]]
    items = value if isinstance(value, list | tuple) else [value]
    if not is_blank(value) and any(map(_is_structured, items)):
        return (as_json(value, "an answer"),)
    return tuple(dict.fromkeys(as_texts(value, "an answer")))


def as_json(value: Any, what: str) -> str:
    try:
        return as_text(json.dumps(value, ensure_ascii=False, default=str), what)
    except TypeError as error:
        raise BadInput(f"{what} cannot be written as JSON: {error}") from None


def _is_structured(item: Any) -> bool:
    if not isinstance(item, Mapping):
        return isinstance(item, list | tuple)
    keys = {str(key).lower() for key in item}
    return "text" not in keys or not all(_SPAN_KEY.search(key) for key in keys - {"text"})
