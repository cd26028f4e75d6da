"""Texts as the page shows them."""

from __future__ import annotations

import re

from archive.history import History
from evolver.inspection.wording import search_score
from evolver.text.forms import without_labels
from evolver.text.terminal import safe

CODE_CHARS = 200_000

_LINE_CHARS = 160
_FOLDERS = re.compile(r"(?:^|(?<=,)|(?<=local:))[/~.][^,]*/")  # above a model or a component
_ADDRESS = re.compile(r"\w+://[^\s'\"]*[^\s'\".,:;)]|\b[\w-]+(?:\.[\w-]+)*\.\d+:\d+\b")
_PATH = re.compile(r"(?<![\w/])~?/(?:[^\s/:]+/)+")


def own_score(history: History, value: float | None) -> str:
    """Of a trial, or a mean of some."""
    return train_score(history, value, objective=0)


def train_score(history: History, value: float | None, objective: int | None = None) -> str:
    """Under the latest objective, unless one is named."""
    version = history.objective() if objective is None else objective
    return "no score" if value is None else search_score(value, history.started, version)


def answer_texts(answer: str, limit: int) -> dict[str, str]:
    """A long answer's conclusion is in its `last` line. A short one has none apart."""
    lines = [line for line in answer.splitlines() if line.strip("` \t")]
    long = lines and (len(lines) > 3 or len(answer) > _LINE_CHARS)
    last = safe(lines[-1].strip()[-_LINE_CHARS:]) if long else ""
    return {"answer": excerpt(answer, limit), "last": last}


def without_folders(names: str) -> str:
    return _FOLDERS.sub("", names)


def without_places(text: str) -> str:
    """An error's words, without the addresses and folders that they name."""
    return _PATH.sub("", _ADDRESS.sub("its address", text))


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
