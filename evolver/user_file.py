"""`file.py:name`: a grader, a component or an agent. It is trusted, and runs in our process."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from archive.hashing import digest
from evolver.errors import BadInput
from evolver.text.files import read_text
from evolver.text.terminal import one_line

_MAX_SOURCE_BYTES = 2**24


class UserFile:
    def __init__(self, path: str, what: str) -> None:
        self.path = path
        self.source = read_text(path, limit=_MAX_SOURCE_BYTES)
        self._what = what

    def load(self, name: str) -> Any:
        """Run the file, and give what it calls `name`, or None."""
        module = ModuleType(f"_evolver_{self._what}_{digest(self.source)}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module  # dataclasses look for their module there
        if (folder := os.path.dirname(os.path.abspath(self.path))) not in sys.path:
            sys.path.append(folder)  # last, so that its neighbours hide nothing of ours
        with self.blamed("while loading"):
            exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
        return getattr(module, name, None)

    @contextmanager
    def blamed(self, doing: str) -> Iterator[None]:
        """Turn whatever is raised into one line that points into the file."""
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self.path]
            where = f"{self.path}, line {lines[-1]}" if lines else self.path
            cause = one_line(f"{type(error).__name__}: {error}", 200)
            raise BadInput(f"{where}: the {self._what} failed {doing}: {cause}") from error
