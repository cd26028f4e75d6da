"""The raw records of a task file in any format, each with its line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from evolver.errors import BadInput
from evolver.tasks.fields import FieldMap
from evolver.tasks.json_files import document_records, line_records
from evolver.tasks.record import MAX_FILE_BYTES, Record
from evolver.tasks.tables import read_table
from evolver.text.files import TextFile, load_text

_LIST = re.compile(r'\[\s*(?:[{\["\]]|$)')  # and not a title in brackets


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
    name, suffix = str(path), Path(path).suffix.lower()
    fields = FieldMap(field)
    file = _unfenced(load_text(path, limit=MAX_FILE_BYTES))
    first, second = _opening_lines(file)
    named_jsonl = suffix in (".jsonl", ".ndjson")
    if first == "{" or _LIST.match(first):
        return RecordFile("JSON", file.encoding, document_records(file, name, fields.asking))
    if second and (named_jsonl or (first[0] == second[0] == "{" and first[-1] != "[")):
        return RecordFile("JSONL", file.encoding, line_records(file, name))
    if named_jsonl or suffix == ".json" or first.startswith("{"):
        kind = "JSONL" if named_jsonl else "JSON"
        return RecordFile(kind, file.encoding, document_records(file, name, fields.asking))
    if suffix == ".py":  # any text with a comma would pass for a broken table
        raise BadInput(f"{name} is Python source, but tasks are CSV, TSV, JSON or JSONL")
    kind, rows = read_table(file, name, fields.names)
    return RecordFile(kind, file.encoding, rows)


def _opening_lines(file: TextFile) -> list[str]:
    lines = filter(None, (line.lstrip("\ufeff").strip() for line in file.open()))
    return [*islice(lines, 2), "", ""][:2]


def _unfenced(file: TextFile) -> TextFile:
    """Without the Markdown fence that a file pasted from a chat has. Lines keep their numbers."""
    if not file.open().read(1024).lstrip().startswith("```"):
        return file
    text = re.sub(r"```\w*", "", file.read(), count=1).rstrip().removesuffix("```")
    return TextFile(text.encode(file.encoding), file.encoding)
