"""The JSON in a model's reply, mended where the model wrote it badly."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from evolver.grading.text import braced

_START = re.compile(r"""(\[\s*+)?\{\s*+(?:["'“]|[A-Za-z_]{2,}+ ?:)""")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_MOST_VALUES = 200
_MOST_MENDED_CHARS = 20_000  # in one reply, since mending can take quadratic time


def json_values(reply: str) -> Iterator[tuple[Any, slice]]:
    """Each outermost object or list of objects, and its place."""
    position, allowance = 0, _MOST_MENDED_CHARS
    for _ in range(_MOST_VALUES):
        if not (start := _START.search(reply, position)):
            return
        try:
            value, position = _DECODER.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            position = _end(reply, start)
            allowance -= position - start.start()
            value = _mended(reply[start.start() : position]) if allowance >= 0 else None
        if isinstance(value, dict | list):
            yield value, slice(start.start(), position)


def _end(reply: str, start: re.Match[str]) -> int:
    """Where a broken value ends, going by its brackets."""
    if start[1]:
        closed = re.compile(r"\}[\s,]*+\]").search(reply, start.end())
        return closed.end() if closed else len(reply)
    end = start.start() + len(braced(reply[start.start() + 1 :])) + 2
    following = _START.search(reply, end)  # before it, a further brace shows that one was in a text
    return max(end, reply.rfind("}", end, following.start() if following else len(reply)) + 1)


def _mended(text: str) -> Any:
    import json_repair

    try:
        return json_repair.loads(text, skip_json_loads=True)
    except (ValueError, RecursionError):
        return None
