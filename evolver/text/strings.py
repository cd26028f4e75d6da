"""Small operations on a model's text, which several parts share."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

_OBJECT_START = re.compile(r'\{\s*"')
_MOST_STARTS = 200  # in one reply; each try may scan all the rest
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def truncate(text: str, limit: int = 200) -> str:
    """At most `limit` characters, cut at the end."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def encodable(text: str) -> str:
    """With `?` for each lone surrogate, which JSON and a command line can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def json_objects(reply: str) -> Iterator[tuple[dict[str, Any], slice]]:
    """Each JSON object and its place, whatever stands around it. Inner ones follow their outer."""
    for opening in islice(_OBJECT_START.finditer(reply), _MOST_STARTS):
        try:
            found, end = _DECODER.raw_decode(reply, opening.start())
        except (ValueError, RecursionError):
            continue
        yield found, slice(opening.start(), end)
