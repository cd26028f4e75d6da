"""Records from Parquet, which needs the extra `parquet`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evolver.errors import BadInput
from evolver.tasks.record import MAX_FILE_BYTES, Record, check_size

MAGIC = b"PAR1"
_BATCH = 64  # rows


def parquet_records(data: bytes, name: str) -> Iterator[Record]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise BadInput(f"{name} is a Parquet file: pip install 'evolver[parquet]'") from None
    number = size = 0
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        for batch in file.iter_batches(_BATCH, use_threads=False):
            if (size := size + batch.nbytes) > MAX_FILE_BYTES:
                raise BadInput(f"{name} is too large: the limit is {MAX_FILE_BYTES:,} bytes")
            for row in batch.to_pylist(maps_as_pydicts="strict"):
                number += 1
                where = f"{name}, row {number}"
                row.pop("__index_level_0__", None)  # pandas adds it
                narrow = (field.name for field in batch.schema if field.type == pyarrow.float32())
                row |= {key: float(f"{row[key]:.7g}") for key in narrow if row[key] is not None}
                row = _without_bytes(row)
                check_size(sum(len(cell) for cell in row.values() if isinstance(cell, str)), where)
                yield Record(number, row, where)
    except (pyarrow.ArrowException, OSError, KeyError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        raise BadInput(f"{name} cannot be read as Parquet: {cause:.200}") from None


def _without_bytes(value: Any) -> Any:
    """Some writers store text as bytes. Other bytes, such as an image's, leave only their size."""
    if isinstance(value, dict):
        return {key: _without_bytes(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_bytes, value))
    if not isinstance(value, bytes):
        return value
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"bytes": len(value)}
