"""The instances on which a command scores a candidate."""

from __future__ import annotations

import json
from pathlib import Path

from evolver.errors import BadInput
from evolver.text.files import read_text

_INSTANCES_BYTES = 64 << 20


def read_instances(name: str) -> list[list[str]]:
    """By name, each as JSON text. The file is one list, one object by name, or JSON Lines."""
    text = read_text(Path(name).expanduser(), limit=_INSTANCES_BYTES)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    try:
        declared = json.loads(text) if not name.lower().endswith(".jsonl") else None
    except (ValueError, RecursionError) as error:
        if name.lower().endswith(".json"):
            raise BadInput(f"{name} is not JSON: {error}") from None
        declared = None
    if not isinstance(declared, list | dict):
        declared = []
        for number, line in lines:
            try:
                declared.append(json.loads(line))
            except (ValueError, RecursionError):
                raise BadInput(f"{name}, line {number} is not a JSON value") from None
    if not declared:
        raise BadInput(f"{name} holds no instance")
    if len(declared) == 1:
        raise BadInput(f"{name} holds one instance; put each on a line, or all in a .json list")
    named = declared.items() if isinstance(declared, dict) else enumerate(declared)
    return [[str(key), json.dumps(value)] for key, value in named]
