"""The one place that makes users' and models' text safe to print."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from evolver.text.strings import truncate

if TYPE_CHECKING:
    from rich.console import Console

# Controls but tab and newline, which start every escape sequence; marks that reorder or break a
# line; and surrogates, which cannot be encoded.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def safe(text: object) -> str:
    """With whatever a terminal would obey spelt out, as `\\x1b`. Lines are kept."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def one_line(text: object, limit: int | None = None) -> str:
    """As `safe`, on a single line of at most `limit` characters."""
    line = safe(re.sub(r"[\t\r\n]+", " ", str(text).strip()))
    return line if limit is None else truncate(line, limit)


def console(*, stderr: bool = False) -> Console:
    """A rich console that reads no markup in its text. Pass it only what is `safe`."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
