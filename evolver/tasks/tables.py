"""Records from CSV and TSV, as spreadsheets and people save them."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from evolver.errors import BadInput
from evolver.tasks.record import MAX_RECORD_CHARS, Record, check_size, plain
from evolver.text.files import TextFile

_FORMATS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_HEADER_WITHIN = 30  # rows that are not blank
_COMMA_NUMBER = re.compile(r"[-−]?\d+,\d+")
_THOUSANDS = re.compile(r"[-−]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]


def read_table(file: TextFile, name: str, known: Collection[str]) -> tuple[str, Iterator[Record]]:
    """The format's name, and the rows below the header, which is found by the `known` fields."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    delimiter, header = _find_header(file, name, known)
    try:
        rows = list(_rows(file, name, delimiter, header.line))
    except BadInput:
        if delimiter != "\t":
            raise
        rows = list(_rows(file, name, delimiter, header.line, quoted=False))  # as TSV often is
    if delimiter == ";":
        _mend_decimal_commas(rows)
    return _FORMATS[delimiter], _records(header, rows[1:], name)


def _find_header(file: TextFile, name: str, known: Collection[str]) -> tuple[str, _Row]:
    """The first row that names the most known fields; if none does, the first of several cells."""
    candidates: list[tuple[str, _Row]] = []
    for delimiter in _FORMATS:
        rows = islice(_rows(file, name, delimiter, 1, strict=False), _HEADER_WITHIN)
        candidates += [(delimiter, row) for row in rows]
    if not candidates:
        raise BadInput(f"{name} holds no tasks")

    def promise(candidate: tuple[str, _Row]) -> tuple[int, bool, int, int]:
        row = candidate[1]
        filled = [plain(cell) for cell in row.cells if 0 < len(cell) < 200]
        return (
            len({cell for cell in filled if cell in known}),
            len(filled) > 1,
            -row.line,
            len(filled),
        )

    return max(candidates, key=promise)


def _rows(
    file: TextFile, name: str, delimiter: str, first: int, quoted: bool = True, strict: bool = True
) -> Iterator[_Row]:
    """The rows that are not blank, from line `first` on."""
    reader = csv.reader(
        _lines(file, name, first),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = first
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield _Row(line, cells)
            line = first + reader.line_num
    except csv.Error as error:
        if "limit" in str(error):
            check_size(MAX_RECORD_CHARS + 1, f"{name}, line {line}")
        raise BadInput(
            f"{name}, line {line}: a quoted cell is not closed, or text follows its closing quote;"
            ' inside quotes, write " as ""'
        ) from None


def _lines(file: TextFile, name: str, first: int) -> Iterator[str]:
    for line, text in islice(enumerate(file.open(), 1), first - 1, None):
        check_size(len(text), f"{name}, line {line}")
        yield text.lstrip("\ufeff")


def _mend_decimal_commas(rows: list[_Row]) -> None:
    """Where semicolons part the cells, `3,5` is 3.5. `1,250` goes the way of its column."""
    numbers = [
        (row, column)
        for row in rows
        for column, cell in enumerate(row.cells)
        if _COMMA_NUMBER.fullmatch(cell)
    ]
    decimal = {column for row, column in numbers if not _THOUSANDS.fullmatch(row.cells[column])}
    for row, column in numbers:
        if column in decimal:
            row.cells[column] = row.cells[column].replace(",", ".")


def _records(header: _Row, rows: list[_Row], name: str) -> Iterator[Record]:
    columns: dict[str, int] = {}
    for index, title in enumerate(header.cells):
        if title and columns.setdefault(title, index) != index:
            raise BadInput(f"{name}, line {header.line}: two columns are named {title!r:.60}")
    width = max(columns.values()) + 1
    for row in rows:
        where = f"{name}, line {row.line}"
        check_size(sum(map(len, row.cells)), where)
        if row.cells == header.cells:  # files that were joined repeat it
            continue
        if any(row.cells[width:]):
            raise BadInput(
                f"{where}: {len(row.cells)} cells under a header of {width};"
                " put quotes around a cell that holds the delimiter"
            )
        cells = row.cells + [""] * (width - len(row.cells))
        yield Record(row.line, {title: cells[index] for title, index in columns.items()}, where)
