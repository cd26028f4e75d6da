"""Records from CSV and TSV, as spreadsheets and people save them."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from evolver.errors import BadInput
from evolver.tasks.names import QUESTION_NAMES, Wanted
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


def read_table(file: TextFile, name: str, wanted: Wanted) -> tuple[str, Iterator[Record]]:
    """The format's name, and the rows below the header, which is found by the `wanted` fields."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    openings = {
        delimiter: list(islice(_rows(file, name, delimiter, 1, strict=False), _HEADER_WITHIN))
        for delimiter in _FORMATS
    }
    if not any(openings.values()):
        raise BadInput(f"{name} holds no tasks")
    if wanted.query_by_position:
        delimiter, header = _find_first_row(openings, max(wanted.positions, default=1))
    else:
        delimiter, header = _find_header(openings, wanted.names)
    try:
        rows = list(_rows(file, name, delimiter, header.line))
    except BadInput:
        if delimiter != "\t":
            raise
        rows = list(_rows(file, name, delimiter, header.line, quoted=False))  # as TSV often is
    if delimiter == ";":
        _mend_decimal_commas(rows)
    if wanted.query_by_position and not _is_header(header, wanted):
        header = _Row(header.line, [""] * max(len(row.cells) for row in rows[:_HEADER_WITHIN]))
        titles = [str(number) for number in range(1, len(header.cells) + 1)]
    else:  # files that were joined repeat their header
        titles, rows = list(header.cells), [row for row in rows[1:] if row.cells != header.cells]
    for position in sorted(wanted.positions):
        if str(position) not in titles:
            if not 1 <= position <= len(titles):
                raise BadInput(
                    f"{name} has no column {position}: it has {len(titles)}, counted from 1"
                )
            titles[position - 1] = str(position)
    return _FORMATS[delimiter], _records(_Row(header.line, titles), rows, name)


def _find_header(openings: Mapping[str, list[_Row]], known: Collection[str]) -> tuple[str, _Row]:
    """The first row that names the most known fields; if none does, the first of several cells."""
    candidates = [(delimiter, row) for delimiter, rows in openings.items() for row in rows]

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


def _find_first_row(openings: Mapping[str, list[_Row]], columns: int) -> tuple[str, _Row]:
    """With no names to go by: the delimiter that gives most rows one width, and the first such."""

    def evenness(delimiter: str) -> tuple[bool, int, bool]:
        widths = Counter(len(row.cells) for row in openings[delimiter] if len(row.cells) > 1)
        [(width, rows)] = widths.most_common(1) or [(1, 0)]
        return width >= columns, rows, delimiter != ","  # prose has commas, and seldom tabs

    delimiter = max(filter(openings.get, openings), key=evenness)
    rows = openings[delimiter]
    below_titles = (row for row in rows if sum(map(bool, row.cells)) > 1)
    return delimiter, next(below_titles, rows[0]) if columns > 1 else rows[0]


def _is_header(row: _Row, wanted: Wanted) -> bool:
    """Whether it calls the question by a usual name, or numbers the columns as pandas does."""
    titles = [cell for cell in row.cells if cell]
    if len(titles) > 1 and titles == [str(number) for number in range(len(titles))]:
        return True
    asking = [cell for n, cell in enumerate(row.cells, 1) if str(n) in wanted.asking]
    return any(plain(cell) in QUESTION_NAMES for cell in asking)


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
        if any(row.cells[width:]):
            raise BadInput(
                f"{where}: {len(row.cells)} cells under a header of {width};"
                " put quotes around a cell that holds the delimiter"
            )
        cells = row.cells + [""] * (width - len(row.cells))
        yield Record(row.line, {title: cells[index] for title, index in columns.items()}, where)
