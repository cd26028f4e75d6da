"""Seed protocols by name. Each is one file, which is read as text and never imported."""

import os
from pathlib import Path

_FOLDER = Path(__file__).parent
_registered: dict[str, str] = {}


def names() -> list[str]:
    return sorted({*_built_in(), *_registered})


def source(name: str) -> str:
    """The baseline's source. An unknown name is a LookupError that lists the known ones."""
    if name in _registered:
        return _registered[name]
    if name not in _built_in():
        raise LookupError(f"there is no baseline {name!r}; choose from {', '.join(names())}")
    return (_FOLDER / f"{name}.py").read_text(encoding="utf-8")


def register(name: str, source_or_path: str | os.PathLike[str]) -> None:
    """Add a baseline for this process, or replace one added earlier.

    A string of one line is a path. A file is read now, so later edits to it do not count.
    """
    if name in _built_in():
        raise ValueError(f"{name!r} is a built-in baseline; choose another name")
    if isinstance(source_or_path, str) and "\n" in source_or_path:
        _registered[name] = source_or_path
    else:
        _registered[name] = Path(source_or_path).read_text(encoding="utf-8-sig")


def _built_in() -> list[str]:
    return [path.stem for path in _FOLDER.glob("[a-z]*.py")]
