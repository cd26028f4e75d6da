"""One raw record of a task file, and the limits that every format keeps to."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from evolver.errors import BadInput

MAX_FILE_BYTES = 2**31
MAX_RECORD_CHARS = 16_000_000
MAX_DEPTH = 64


@dataclass(frozen=True)
class Record:
    line: int  # where it starts
    data: Mapping[str, Any]
    where: str  # how an error names it: "tasks.jsonl, line 3"
    key: str = ""  # its name in an object of tasks


@lru_cache(maxsize=1024, typed=True)
def plain(name: object) -> str:
    """A field's name without its spelling: `Context ID` and `contextId` are `context_id`."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", str(name)).casefold()


def check_size(chars: int, where: str) -> None:
    if chars > MAX_RECORD_CHARS:
        raise BadInput(f"{where}: a record may have at most {MAX_RECORD_CHARS:,} characters")


def check_depth(value: Any, where: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [x for item in containers for x in (item.values() if type(item) is dict else item)]
    raise too_deep(where)


def too_deep(where: str) -> BadInput:
    return BadInput(f"{where}: nested more than {MAX_DEPTH} levels deep")
