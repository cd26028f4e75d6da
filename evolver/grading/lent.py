"""A grader that comes from Python as a function. A run saves its name, and borrows it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from archive.hashing import digest, short
from evolver.settings.tasks import LENT

_lent: ContextVar[Callable[..., Any] | None] = ContextVar("grader", default=None)


@contextmanager
def lend(grader: object) -> Iterator[None]:
    """To the run that starts within, if it is a function."""
    token = _lent.set(grader if callable(grader) else None)
    try:
        yield
    finally:
        _lent.reset(token)


def borrow() -> Callable[..., Any] | None:
    return _lent.get()


def label(function: Callable[..., Any]) -> str:
    name = _definition(function).__name__
    return "function" if name == "<lambda>" else re.sub(r"\W", "_", name)


def lent_name(function: Callable[..., Any]) -> str:
    """Its value for the setting `grader`. An edit changes it, so no stale grade is kept."""
    try:
        source = inspect.getsource(_definition(function))
    except (OSError, TypeError):
        source = ""
    return f"{LENT}{label(function)}@{short(digest(source))}"


def _definition(function: Callable[..., Any]) -> Any:
    inner = function.func if isinstance(function, partial) else function
    return inner if hasattr(inner, "__name__") else type(inner)
