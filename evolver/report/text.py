"""Texts as the page shows them."""

from __future__ import annotations

from evolver.text.forms import without_labels
from evolver.text.terminal import safe

CODE_CHARS = 200_000


def diff_lines(diff: str) -> list[str]:
    """Of a unified diff, without the names of its sides."""
    return excerpt(without_labels(diff), CODE_CHARS).split("\n")[:-1]


def excerpt(text: object, limit: int) -> str:
    """Its opening and its close, since a question or an answer may stand at either end."""
    whole = str(text)
    if len(whole) > limit:
        half = limit // 2
        whole = f"{whole[:half]} […{len(whole) - 2 * half:,} characters…] {whole[-half:]}"
    return safe(whole.replace("\r\n", "\n"))  # marks that reorder a line would mislead here too
