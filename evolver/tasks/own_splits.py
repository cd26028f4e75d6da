"""The splits that a file gives its own tasks, in a column."""

from __future__ import annotations

from collections.abc import Sequence

from evolver.errors import BadInput
from evolver.tasks.names import parse_named
from evolver.tasks.record import Record, plain
from evolver.tasks.values import folded, is_blank

_SURE, _POSSIBLE = ("split", "datasplit"), ("set", "subset", "partition", "dataset")
_SPELLINGS = {
    "train": ("train", "training", ""),
    "validation": ("validation", "valid", "val", "dev", "development", "eval", "evaluation"),
    "test": ("test", "testing", "holdout", "heldout"),
}
_SPLIT_OF = {word: split for split, words in _SPELLINGS.items() for word in words}


def split_column(records: Sequence[Record], field: tuple[str, ...]) -> tuple[str, list[str]]:
    """The column's name and each record's split, or "" and none. A blank cell means train."""
    named = parse_named(field).get("split")
    for name in (*_SURE, *_POSSIBLE) if named is None else [plain(named)] * bool(named):
        cells = [_cell(record, name) for record in records]
        words = [plain(folded(value)).rstrip(".") for _, value in cells]
        if not any(words):
            continue
        column = next(key for key, _ in cells if key)
        unknown = [n for n, word in enumerate(words) if word not in _SPLIT_OF]
        if not unknown:
            return column, [_SPLIT_OF[word] for word in words]
        if named or (name in _SURE and any(word in _SPLIT_OF for word in filter(None, words))):
            raise BadInput(
                f"{records[unknown[0]].where}: {column} is {cells[unknown[0]][1]!r:.40}, and not "
                "train, validation or test; to ignore the column, give --field split="
            )
    return "", []


def _cell(record: Record, name: str) -> tuple[str, str]:
    inner = record.data.get("metadata")
    pairs = [*record.data.items(), *(inner.items() if isinstance(inner, dict) else ())]
    found = (pair for pair in pairs if name in (plain(pair[0]), f"metadata.{plain(pair[0])}"))
    key, value = next(found, ("", ""))
    return str(key), "" if is_blank(value) else str(value)
