"""Read a child from the files that an editor has left."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from evolver.text.forms import Form

_BOM = "\ufeff"


def read_child(form: Form, path: Path, parent: str, skip: Collection[str] = ()) -> str:
    """Raises `BadInput`. Frozen text must stay byte for byte, however the editor saves it."""
    before, files = form.files(parent), form.files(form.read(path, parent, skip))
    edited = {name: _like(before[name], files[name]) for name in files.keys() & before.keys()}
    return form.source(files | edited)


def _like(old: str, new: str) -> str:
    """With the byte order mark of `old`, and its line endings unless those are mixed."""
    new = _BOM * old.startswith(_BOM) + new.removeprefix(_BOM)
    if 0 < old.count("\r\n") < old.count("\n"):
        return new
    return new.replace("\r\n", "\n").replace("\n", "\r\n" if "\r\n" in old else "\n")
