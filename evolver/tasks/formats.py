"""The raw records of a task file in any format, each with its line."""

from __future__ import annotations

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from evolver.errors import BadInput
from evolver.tasks.json_files import document_records, line_records
from evolver.tasks.names import Wanted
from evolver.tasks.parquet import MAGIC, parquet_records
from evolver.tasks.record import MAX_FILE_BYTES, Record
from evolver.tasks.tables import read_table
from evolver.text.files import TextFile, decode, read_bytes

_GZIP = b"\x1f\x8b"
_CHUNK = 2**20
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
    name, wanted = str(path), Wanted(field)
    data = read_bytes(path, limit=MAX_FILE_BYTES)
    if packed := data.startswith(_GZIP):
        data = _unzipped(data, name)
    if data.startswith(MAGIC + b"\x15") or (data.startswith(MAGIC) and data.endswith(MAGIC)):
        file = RecordFile("Parquet", "", parquet_records(data, name))
    else:
        file = _text_records(_unfenced(decode(data, name)), name, wanted)
    return replace(file, format=f"gzipped {file.format}") if packed else file


def _unzipped(data: bytes, name: str) -> bytes:
    unzipped = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while chunk := file.read(_CHUNK):
                unzipped.write(chunk)
                if unzipped.tell() > MAX_FILE_BYTES:
                    raise BadInput(f"{name} unpacks to more than {MAX_FILE_BYTES:,} bytes")
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{name} is a damaged gzip file: {error}") from None
    data = unzipped.getvalue()
    if data[257:262] == b"ustar":
        raise BadInput(f"{name} is a tar archive; unpack it, and give the task file inside")
    return data


def _text_records(file: TextFile, name: str, wanted: Wanted) -> RecordFile:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    first, second = _opening_lines(file)
    named_jsonl = suffix in (".jsonl", ".ndjson")
    if first == "{" or _LIST.match(first):
        return RecordFile("JSON", file.encoding, document_records(file, name, wanted))
    if second and (named_jsonl or (first[0] == second[0] == "{" and first[-1] != "[")):
        return RecordFile("JSONL", file.encoding, line_records(file, name))
    if named_jsonl or suffix == ".json" or first.startswith("{"):
        kind = "JSONL" if named_jsonl else "JSON"
        return RecordFile(kind, file.encoding, document_records(file, name, wanted))
    if suffix == ".py":  # any text with a comma would pass for a broken table
        raise BadInput(f"{name} is Python source, but tasks are CSV, TSV, JSON, JSONL or Parquet")
    kind, rows = read_table(file, name, wanted)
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
