"""The raw records of a task file in any format, each with its line."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from evolver.tasks.fields import FieldMap
from evolver.tasks.json_files import document_records, line_records
from evolver.tasks.record import MAX_FILE_BYTES, Record
from evolver.tasks.tables import read_table
from evolver.textfile import load_text

__all__ = ["Record", "RecordFile", "read_records"]


@dataclass(frozen=True)
class RecordFile:
    """Iterate once. A broken record raises `BadInput` when it is reached."""

    format: str
    encoding: str
    records: Iterator[Record]

    def __iter__(self) -> Iterator[Record]:
        return self.records


def read_records(path: str | os.PathLike[str], field: tuple[str, ...] = ()) -> RecordFile:
    """The content decides the format, since endings lie. `field` helps to find a table's header."""
    file = load_text(path, limit=MAX_FILE_BYTES)
    name, suffix = str(path), Path(path).suffix.lower()
    lines = filter(None, (line.strip().lstrip("\ufeff") for line in file.open()))
    first, second = [*islice(lines, 2), "", ""][:2]
    named_jsonl = suffix in (".jsonl", ".ndjson")
    opens_list = first.startswith("[") and first[1:].lstrip()[:1] in '{["]'
    if first == "{" or opens_list or not first:
        is_jsonl = False
    elif named_jsonl or (first.startswith("{") and second.startswith("{") and first[-1] != "["):
        is_jsonl = bool(second)
    elif suffix == ".json" or first.startswith("{"):
        is_jsonl = False
    else:
        kind, rows = read_table(file, name, FieldMap(field).names)
        return RecordFile(kind, file.encoding, rows)
    if is_jsonl:
        return RecordFile("JSONL", file.encoding, line_records(file, name))
    kind = "JSONL" if named_jsonl and not second and not opens_list else "JSON"
    return RecordFile(kind, file.encoding, document_records(file, name, FieldMap(field).asking))
