"""Benchmarks that Python code offers by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from evolver.errors import BadInput

Loader = Callable[[], Iterable[Mapping[str, Any]]]

_loaders: dict[str, Loader] = {}


def register_benchmark(name: str, loader: Loader) -> None:
    """Let `name` stand wherever a task file can. `loader()` gives records as a file holds them.

    The name lasts as long as the process. Registering it again replaces its loader.
    """
    if not name or not callable(loader):
        raise BadInput("register_benchmark takes a name and a function that returns records")
    _loaders[name] = loader


def find_benchmark(name: str) -> Loader | None:
    return _loaders.get(name)
