"""An agent that is a Python function. It is the user's own code, and runs in our process."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from evolver.errors import BadInput, RunInterrupted
from evolver.problems.prompt.agent import VALUES, Turn, timed_out
from evolver.text.terminal import one_line
from evolver.user_file import UserFile, on_own_thread
from loaders.contract import Ask, CallRefused, Message, Outcome

_PARAMETERS = VALUES | {"messages", "ask"}
_LENT = "python:"
_lent: dict[str, Callable[..., Any]] = {}


@contextmanager
def lend(function: Callable[..., Any]) -> Iterator[str]:
    """A value for the setting `agent`, by which this process finds `function` for now."""
    label = getattr(function, "__name__", type(function).__name__)
    name = f"{_LENT}{label}({','.join(_takes(function, label))})"
    if _lent.setdefault(name, function) is not function:
        raise BadInput(f"another run in this process has an agent called {label}: rename one")
    try:
        yield name
    finally:
        _lent.pop(name, None)


def names_function(agent: str) -> bool:
    path, _, name = agent.rpartition(":")
    return agent.startswith(_LENT) or (path.endswith(".py") and name.isidentifier())


class FunctionAgent:
    brief = "A function of the user's runs the prompt on each task."

    def __init__(self, name: str, seconds: float, redact: Callable[[str], str]) -> None:
        self._seconds = seconds
        self._redact = redact
        self.identity = name
        if name.startswith(_LENT):  # its name says what it takes, since a replay lacks it
            self._function = _lent.get(name)
            self.takes = frozenset(name.rpartition("(")[2].rstrip(")").split(","))
            return
        path, _, attribute = name.rpartition(":")
        self._function = UserFile(path, "agent").load(attribute)
        if not callable(self._function):
            raise BadInput(f"{path} defines no function {attribute!r}")
        self.takes = frozenset(_takes(self._function, attribute))

    async def answer(self, turn: Turn, ask: Ask) -> Outcome:
        if self._function is None:
            raise BadInput("this run's agent came from Python: call optimize(..., resume=True)")
        line = _Line(ask, asyncio.timeout(self._seconds))
        offered = {**turn.values, "messages": [dict(message) for message in turn.messages]}
        arguments = {name: offered.get(name) for name in self.takes}
        try:
            async with line.limit:
                outcome = _answered(await _call(self._function, arguments, line))
        except CallRefused:
            raise
        except ImportError as error:
            raise RunInterrupted(f"the agent cannot run: {error}") from error
        except (Exception, SystemExit) as error:
            cause = one_line(self._redact(f"{type(error).__name__}: {error}"), 400)
            outcome = Outcome(status="error", detail=f"the agent raised {cause}")
            if line.limit.expired():
                outcome = timed_out(self._seconds)
        finally:
            line.open = False
        if line.outage:  # even if the function caught it
            raise line.outage
        return outcome


class _Line:
    """`ask` for a function: one call at a time, with the clock stopped meanwhile."""

    def __init__(self, ask: Ask, limit: asyncio.Timeout) -> None:
        self._ask = ask
        self._turn = asyncio.Lock()
        self._loop = asyncio.get_running_loop()
        self.limit = limit
        self.open = True
        self.outage: Exception | None = None

    async def ask(self, messages: str | Sequence[Message], temperature: float = 0.0) -> str:
        given = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        chat = [{"role": str(m["role"]), "content": str(m["content"])} for m in given]
        async with self._turn:
            if not self.open or self.limit.expired():
                raise TimeoutError("the trial is over")
            left = (self.limit.when() or 0.0) - self._loop.time()
            self.limit.reschedule(None)
            try:
                return await self._ask(chat, temperature)
            except Exception as error:
                self.outage = self.outage if isinstance(error, CallRefused) else error
                raise
            finally:
                if self.open:
                    self.limit.reschedule(self._loop.time() + left)

    def ask_from_thread(self, messages: str | Sequence[Message], temperature: float = 0.0) -> str:
        if not self.open:
            raise TimeoutError("the trial is over")
        return asyncio.run_coroutine_threadsafe(
            self.ask(messages, temperature), self._loop
        ).result()


async def _call(function: Callable[..., Any], arguments: dict[str, Any], line: _Line) -> Any:
    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    if "ask" in arguments:
        arguments["ask"] = line.ask if is_async else line.ask_from_thread
    if is_async:
        return await function(**arguments)
    return await on_own_thread(lambda: function(**arguments), "evolver-agent")


def _answered(result: object) -> Outcome:
    if isinstance(result, str | int | float):
        return Outcome(status="answered", answer=str(result))
    return Outcome(status="error", detail=f"the agent returned {type(result).__name__}, not text")


def _takes(function: Callable[..., Any], label: str) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    for each in parameters:
        optional = each.default is not each.empty or each.kind is each.VAR_KEYWORD
        if each.name not in _PARAMETERS and not optional:
            known = ", ".join(sorted(_PARAMETERS))
            raise BadInput(f"the agent {label} takes `{each.name}`; it may take: {known}")
    return [each.name for each in parameters if each.name in _PARAMETERS]
