"""`file.py:name`: a grader, a component or an agent. It is trusted, and runs in our process."""

from __future__ import annotations

import asyncio
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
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
        with blamed(self.path, self._what, "while loading"):
            exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
        return getattr(module, name, None)


@contextmanager
def blamed(path: str, what: str, doing: str) -> Iterator[None]:
    """Turn whatever is raised into one line that points into the user's file."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == path]
        where = f"{path}, line {lines[-1]}" if lines else path
        cause = one_line(f"{type(error).__name__}: {error}", 200)
        raise BadInput(f"{where}: the {what} failed {doing}: {cause}") from error


async def on_own_thread(call: Callable[[], Any], name: str) -> Any:
    """A thread cannot be killed. As a daemon outside the pool, a stuck one holds nothing up."""
    result: Future[Any] = Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(call())
        except StopIteration as error:  # no future can carry one
            result.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True, name=name).start()
    return await asyncio.wrap_future(result)
