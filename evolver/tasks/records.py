"""The raw records of a task file, each with its line."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from evolver.errors import BadInput
from evolver.textfile import decode_file

MAX_FILE_BYTES = 2**31


@dataclass(frozen=True)
class Record:
    line: int
    data: Mapping[str, Any]
    where: str  # how an error names it: "tasks.jsonl, line 3"


@dataclass(frozen=True)
class RecordFile:
    """Iterate once. A broken record raises `BadInput` when it is reached."""

    format: str
    encoding: str
    records: Iterator[Record]

    def __iter__(self) -> Iterator[Record]:
        return self.records


def read_records(path: str | os.PathLike[str]) -> RecordFile:
    decoded = decode_file(path, limit=MAX_FILE_BYTES)
    return RecordFile("JSONL", decoded.encoding, _json_lines(decoded.text, str(path)))


def _json_lines(text: str, name: str) -> Iterator[Record]:
    for line, row in enumerate(text.split("\n"), 1):
        if not row.strip():
            continue
        where = f"{name}, line {line}"
        try:
            data = json.loads(row)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{where}: not valid JSON: {error}") from None
        if not isinstance(data, dict):
            raise BadInput(f"{where}: a record must be an object")
        yield Record(line, data, where)
