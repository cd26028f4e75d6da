"""What commands print with. All text passes through `evolver.text.terminal` on its way out."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Sequence

import typer

from evolver.text.terminal import one_line, safe

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def say(text: object = "", *, err: bool = False, colour: str | None = None) -> None:
    """Colour shows only on a terminal."""
    stream = sys.stderr if err else sys.stdout
    shown = safe(text)
    if colour and stream.isatty() and "NO_COLOR" not in os.environ:
        shown = typer.style(shown, fg=colour)
    print(shown, file=stream, flush=err)


def say_json(value: object) -> None:
    # ASCII, so that it holds no control or bidi character and fits every locale.
    print(json.dumps(value, indent=2, allow_nan=False).replace("\x7f", "\\u007f"))


def say_table(rows: Iterable[Sequence[object]], *, err: bool = False) -> None:
    """Columns of one-line cells. Nothing is wrapped, so that a row can be piped and searched."""
    from rich.cells import cell_len

    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        say("  ".join(padded).rstrip(), err=err)


def say_diff(diff: str, *, headers: bool = True) -> None:
    from evolver.text.forms import without_labels  # most commands never need it

    for line in (diff if headers else without_labels(diff)).split("\n")[:-1]:
        say(line, colour=_DIFF_COLOURS.get(line[:1]))


def without_prices(models: Sequence[str]) -> str:
    """What follows a `cost` that leaves these models' dollars out."""
    return f" (no dollars are counted for {', '.join(models)}: give --price)" if models else ""
