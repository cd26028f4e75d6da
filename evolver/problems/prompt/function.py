"""An agent that is a Python function. It is the user's own code, and runs in our process."""

from __future__ import annotations

import asyncio
import copy
import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from evolver.errors import BadInput, RunInterrupted
from evolver.models.messages import objects
from evolver.problems.prompt.agent import VALUES, Turn
from evolver.text.terminal import one_line
from evolver.user_file import UserFile, on_own_thread
from loaders.calls import checked_options
from loaders.contract import CallRefused, Host, Message, Outcome
from loaders.door import Door, Elsewhere, behind_door
from loaders.visit import Visit

_PARAMETERS = VALUES | {"messages", "ask"}
_ADDRESS = {"base_url", "api_key"}
_ON_DEMAND = _ADDRESS | {"prompts"}  # a function that gives one a default means its own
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

    def __init__(
        self,
        name: str,
        seconds: float,
        redact: Callable[[str], str],
        elsewhere: Elsewhere | None = None,
    ) -> None:
        self._elsewhere = elsewhere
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

    async def answer(self, turn: Turn, host: Host) -> Outcome:
        visit = Visit(host, "the agent", self._seconds)
        if self.takes & _ADDRESS:
            return await behind_door(visit, partial(self._run, turn, visit), None, self._elsewhere)
        return await visit.run(partial(self._run, turn, visit, None))

    async def _run(self, turn: Turn, visit: Visit, door: Door | None) -> Outcome:
        if self._function is None:
            raise BadInput("this run's agent came from Python: call optimize(..., resume=True)")
        offered: dict[str, Any] = {**turn.values, "prompts": dict(turn.prompts)}
        offered["messages"] = copy.deepcopy([dict(message) for message in turn.messages])
        offered |= {"base_url": door.url, "api_key": door.key} if door else {}
        arguments, line = {name: offered.get(name) for name in self.takes}, _Line(visit)
        try:
            return _answered(await _call(self._function, arguments, line))
        except CallRefused:
            raise
        except ImportError as error:
            raise RunInterrupted(f"the agent cannot run: {error}") from error
        except (Exception, SystemExit) as error:
            cause = one_line(self._redact(f"{type(error).__name__}: {error}"), 400)
            return Outcome(status="error", detail=f"the agent raised {cause}")
        finally:
            line.open = False


class _Line:
    """`ask` for a function: one call at a time, with the clock stopped meanwhile."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._turn = asyncio.Lock()
        self._loop = asyncio.get_running_loop()
        self.open = True

    async def ask(
        self, messages: str | Sequence[Message], temperature: float = 0.0, **options: Any
    ) -> str:
        given = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        chat = json.loads(json.dumps([_whole(message) for message in given], allow_nan=False))
        options = checked_options(json.loads(json.dumps(options, allow_nan=False)))
        async with self._turn:
            if not self.open:
                raise TimeoutError("the trial is over")
            with self._visit.waiting():
                return await self._visit.host(chat, temperature, **options)

    def ask_from_thread(
        self, messages: str | Sequence[Message], temperature: float = 0.0, **options: Any
    ) -> str:
        if not self.open:
            raise TimeoutError("the trial is over")
        asking = self.ask(messages, temperature, **options)
        return asyncio.run_coroutine_threadsafe(asking, self._loop).result()


def _whole(message: Message) -> Message:
    if message.get("tool_calls") or message["role"] == "tool":
        return dict(message)
    content = message["content"]
    return {"role": str(message["role"]), "content": content if objects(content) else str(content)}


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
    needed = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    for name in needed:
        if name not in _PARAMETERS | _ON_DEMAND:
            known = ", ".join(sorted(_PARAMETERS | _ON_DEMAND))
            raise BadInput(f"the agent {label} takes `{name}`; it may take: {known}")
    return [each.name for each in parameters if each.name in _PARAMETERS or each.name in needed]
