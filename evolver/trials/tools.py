"""A function of the user's that protocols may call. It is trusted, and runs in our process."""

from __future__ import annotations

import asyncio
import inspect
import json
import re
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from evolver.errors import BadInput, RunInterrupted
from evolver.text.terminal import one_line
from evolver.user_file import UserFile, on_own_thread
from loaders.contract import Json

MOST_CHARS = 1_000_000  # of a result
# By name, since each HTTP library has classes of its own.
_OUTAGE = re.compile(r"Connect|Timeout|RateLimit|ImportError")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")  # in the repr of a default


class Tool:
    def __init__(self, spelt: str, seconds: float, redact: Callable[[str], str]) -> None:
        path, _, self.name = spelt.rpartition(":")
        if not (path.endswith(".py") and self.name.isidentifier()):
            raise BadInput(f"--tool takes FILE.py:NAME, such as tools.py:search, not {spelt!r}")
        self._function = UserFile(path, "tool").load(self.name)
        if not callable(self._function):
            raise BadInput(f"{path} defines no function {self.name!r}")
        self._seconds = seconds
        self._redact = redact
        try:
            signature = _ADDRESS.sub("", str(inspect.signature(self._function)))
        except ValueError:  # some built-in functions have none
            signature = "(...)"
        docstring = textwrap.indent(inspect.getdoc(self._function) or "", "    ")
        self.description = redact(f"{self.name}{signature}\n{docstring}".rstrip())

    async def call(self, arguments: Sequence[Any], keywords: Json) -> Json:
        """The `result`, or why it `failed`. What no argument could cause is `RunInterrupted`."""
        try:
            async with asyncio.timeout(self._seconds) as limit:
                result = await on_own_thread(
                    partial(self._function, *arguments, **keywords), "tool"
                )
                result = await result if inspect.isawaitable(result) else result
            text = json.dumps(result, ensure_ascii=False, default=_plain)
        except (Exception, SystemExit) as error:
            if limit.expired():
                return {"failed": f"{self.name} ran for more than {self._seconds:g} s"}
            cause = one_line(self._redact(f"{type(error).__name__}: {error}"), 400)
            if any(_OUTAGE.search(kind.__name__) for kind in type(error).__mro__):
                raise RunInterrupted(f"the tool {self.name} cannot work: {cause}") from error
            return {"failed": f"{self.name} raised {cause}"}
        if len(text) > MOST_CHARS:
            return {"failed": f"{self.name} returned more than {MOST_CHARS:,} characters"}
        return {"result": json.loads(self._redact(text))}


def _plain(value: Any) -> Any:
    """Arrays, dataclasses, pydantic's models, sets and dates, as JSON data."""
    from pydantic_core import to_jsonable_python

    return value.tolist() if hasattr(value, "tolist") else to_jsonable_python(value)
