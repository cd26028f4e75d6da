"""Fields that look like part of the task, and that the model will not see."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from evolver.tasks.fields import FieldMap
from evolver.tasks.record import plain
from evolver.tasks.values import is_blank

_PROSE_BYTES = 25  # labels and names are shorter
_TASK_LIKE = re.compile(
    r"(hint|table|document|doc|article|paragraph|story|background|evidence|fact|schema|system"
    r"|systemprompt|instruction|input|question|context|passage|text|ctx|premise|hypothesis|history"
    r"|image|imageurl|imagepath|img|figure|audio|video|tool|startercode"
    r"|option|choice|ending|candidate|distractor|incorrectanswer|wronganswer)(s|[a-e]|\d+)?"
    r"|(op|answer)?[a-e]"
)
# These explain the answer or say where the task is from. Showing them would do harm, or nothing.
_ABOUT_THE_TASK = re.compile(
    r".*(solution|explanation|rationale|reasoning|answer|category|url|license)s?|source|modeloutput"
)


def unread_fields(
    records: Sequence[Mapping[str, Any]], fields: FieldMap, own_grader: bool
) -> list[str]:
    """A warning, if there is cause. A user's grader may be the one to read a field of prose."""
    if fields.layout.named.get("context") == "":
        return []
    used = {key.partition(".")[0] for keys in fields.used.values() for key in keys}
    used |= {key for keys in fields.used.values() for key in keys}
    by_name: dict[str, None] = {}
    prose: Counter[str] = Counter()
    for data in records:
        shown = [value for key, value in data.items() if key in used]
        for key, value in data.items():
            if key in used or is_blank(value) or plain(key) == "metadata":
                continue
            if isinstance(value, str) and any(isinstance(s, str) and s == value for s in shown):
                continue
            if _TASK_LIKE.fullmatch(plain(key)):
                by_name[key] = None
            elif not own_grader and not _ABOUT_THE_TASK.fullmatch(plain(key)):
                prose[key] += _prose_bytes(value) >= _PROSE_BYTES
    found = [*by_name, *(key for key, count in prose.items() if 2 * count > len(records))]
    if not found:
        return []
    names = ", ".join(map(repr, found))
    return [
        f"the model will not see {names:.200}; if it should, give --field context=NAME,NAME "
        "or --field choices=NAME,NAME, and if not, --field context="
    ]


def _prose_bytes(value: Any) -> int:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(_prose_bytes, value))
    if not isinstance(value, str) or (value.isascii() and " " not in value):  # an id, a hash
        return 0
    return len(value.encode("utf-8", "replace"))
