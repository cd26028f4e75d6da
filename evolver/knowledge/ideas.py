"""Ideas from a JSON file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from evolver.errors import BadInput
from evolver.knowledge.record import Record, record_id
from evolver.text.files import read_text

_MOST_BYTES = 64 * 2**20
_PROBLEMS = ("scenario_problem", "feedback_problem")


def read_ideas(path: str | Path) -> list[Record]:
    """A list of objects, or one. They are approved, since a person chose the file."""
    try:
        data = json.loads(read_text(path, limit=_MOST_BYTES))
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise BadInput(f"{path} is nested too deeply, or holds too long a number") from None
    entries = data if isinstance(data, list) else [data]
    return [
        _idea(entry, f"{path}, idea {number}", Path(path).name)
        for number, entry in enumerate(entries, 1)
    ]


def _idea(entry: object, where: str, file: str) -> Record:
    if not isinstance(entry, dict):
        raise BadInput(f'{where}: must be an object with "idea" and "method"')
    hypothesis = entry.get("hypothesis") or {}
    if not isinstance(hypothesis, dict):
        raise BadInput(f'{where}: "hypothesis" must be an object with {" or ".join(_PROBLEMS)}')

    def text(holder: dict[str, Any], key: str, *, required: bool = False) -> str:
        value = "" if holder.get(key) is None else holder[key]
        if not isinstance(value, str) or (required and not value.strip()):
            raise BadInput(f'{where}: "{key}" must be text{", and not empty" * required}')
        return value.strip()

    name, method = (text(entry, key, required=True) for key in ("idea", "method"))
    problems = {key: text(hypothesis, key) for key in _PROBLEMS}
    example, origin = text(entry, "context"), text(entry, "competition")
    return Record(
        id=record_id("idea", name, method, problems, example),
        kind="idea",
        name=name,
        description=method,
        problem="\n".join(filter(None, problems.values())),
        data={"context": example, "hypothesis": problems},
        provenance={"file": file} | ({"competition": origin} if origin else {}),
        status="approved",
    )
