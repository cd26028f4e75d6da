"""Records from Python: any iterable of mappings, or a data frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from evolver.errors import BadInput
from evolver.tasks.formats import RecordFile
from evolver.tasks.record import MAX_DEPTH, Record, too_deep

Records = Iterable[Mapping[str, Any]]


def in_memory(records: Any, source: str) -> RecordFile:
    if hasattr(records, "iter_rows"):  # Polars
        records = records.iter_rows(named=True)
    elif hasattr(records, "iterrows"):  # pandas
        records = records.astype(object).where(records.notna(), None).to_dict("records")
    elif hasattr(records, "to_pylist"):  # Arrow
        records = records.to_pylist()
    is_iterable = isinstance(records, Iterable) or hasattr(records, "__getitem__")
    if isinstance(records, str | bytes | Mapping) or not is_iterable:
        hint = "; give each split by itself, as in tasks=data['train'], test=data['test']"
        has_splits = isinstance(records, Mapping) and "train" in records
        raise BadInput(
            f"{source} must be a file or a list of records, not a {type(records).__name__}"
            + hint * has_splits
        )
    return RecordFile("Python", "", _numbered(records, source))


def _numbered(records: Records, source: str) -> Iterator[Record]:
    for number, data in enumerate(records, 1):
        where = f"{source}, record {number}"
        if not callable(getattr(data, "items", None)):
            raise BadInput(f"{where}: a record must be a dict, not {type(data).__name__}")
        yield Record(number, _built_in(dict(data.items()), where, MAX_DEPTH), where)


def _built_in(value: Any, where: str, depth: int) -> Any:
    """With NumPy's arrays and numbers as Python's own."""
    if depth < 0:
        raise too_deep(where)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _built_in(item, where, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_built_in(item, where, depth - 1) for item in value]
    return value
