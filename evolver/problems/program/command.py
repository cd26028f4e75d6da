"""A folder, or a file in it, against a command that builds, tests and scores it."""

from __future__ import annotations

import json
from pathlib import Path

from evolver.errors import BadInput
from evolver.problems.folder import open_folder
from evolver.settings.groups import Settings
from evolver.text.files import read_text
from evolver.trials.problem import Inputs
from loaders.folders.contract import CommandContract

_INSTANCES_BYTES = 64 << 20


def load_command(settings: Settings, saved: Inputs | None) -> tuple[CommandContract, list[str]]:
    """The contract, and warnings about it."""
    program = settings.program
    command = (program.evaluate or "").strip()
    opened = open_folder(settings, saved, command, program.program_timeout, [program.instances])
    return CommandContract(**opened.parts), opened.warnings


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
    named = declared.items() if isinstance(declared, dict) else enumerate(declared)
    return [[str(key), json.dumps(value)] for key, value in named]
