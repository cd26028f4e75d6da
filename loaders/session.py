"""What the runtimes share: one candidate on one task, with its requests checked and counted."""

import asyncio
import contextlib
import json
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from loaders.calls import InvalidCall, checked_call
from loaders.contract import (
    CallRefused,
    Host,
    Job,
    Json,
    Message,
    Outcome,
    Status,
    Step,
    TaskLimits,
)
from loaders.imports import SEED_IMPORTS, STANDARD_IMPORTS
from protocols.base import Reply
from sandbox import Child, ChildFailed, Limits, Sandbox

RESTRICTED = True  # only tests turn this off, to show that the kernel holds alone
CODE_TIMEOUTS = "code_timeouts"  # the metric of a task whose course the clock has changed

MOST_EXAMPLES = 32  # in one request
_STEP_CHARS = 4000
_ARGUMENT_CHARS = 1000
_USAGE = f"_call_tool takes a name first, and _examples a count up to {MOST_EXAMPLES} and a text"
STATUS_OF_FAILURE: Mapping[str, Status] = {
    "raised": "error",
    "timeout": "timeout",
    "memory": "limit",
    "limit": "limit",
    "too large": "limit",
    "crashed": "crashed",
    "bad frame": "crashed",
}
# These load lazily, which every child would otherwise pay for.
_LAZY_PARTS = {"pydantic": ("pydantic.main", "pydantic.fields", "pydantic.type_adapter")}

_MAX_COMPILED = 128
_compiled: OrderedDict[tuple[str, bool], str] = OrderedDict()

Result = TypeVar("Result", str, bool)


@dataclass(frozen=True)
class Held:
    """An argument that stays in the child, because it is long or is not plain data."""

    name: str


CONTEXT = Held("context")
MESSAGES = Held("messages")


class OutOfCalls(Exception):
    """The candidate asked for one call too many. It cannot catch this: it is killed."""


class OutOfTime(Exception):
    """A task's generated code has used up `protocol_timeout`, which ends the task."""


class Session:
    """A runtime's view of a task. Faults raise `ChildFailed`, which `run_session` reports."""

    _seed: Child

    def __init__(self, job: Job, host: Host, sandbox: Sandbox, limits: TaskLimits) -> None:
        self.job = job
        self.limits = limits
        named = [name for name in SEED_IMPORTS if name in job.source]
        self.imports = [*STANDARD_IMPORTS, *named, *limits.imports]
        self.restricted = RESTRICTED
        self.steps: list[Step] = []
        self.metrics: dict[str, float] = {}  # they reach the outcome even if the candidate fails
        self.calls = 0
        self._host = host
        self._tool_calls = 0
        self._sandbox = sandbox
        self._was_refused = False
        self._generated_seconds = 0.0

    def note(self, title: str, text: str) -> None:
        cut = len(text) - _STEP_CHARS
        shown = f"{text[:_STEP_CHARS]}\n[{cut:,} more characters]" if cut > 0 else text
        self.steps.append(Step(title, shown))

    @contextlib.asynccontextmanager
    async def child(
        self, entry: str, seconds: float, *, imports: Sequence[str] | None = None
    ) -> AsyncIterator[Child]:
        """A fresh child for generated code. Give `serve` to its calls for model access.

        `imports` are loaded before the fork; by default, the seed's.
        """
        total = self.limits.protocol_timeout
        left = max(0.0, total - self._generated_seconds)
        async with self._fork(entry, min(seconds, left), imports or self.imports) as child:
            try:
                yield child
            except ChildFailed as failure:
                if failure.kind == "timeout":
                    self.metrics[CODE_TIMEOUTS] = self.metrics.get(CODE_TIMEOUTS, 0) + 1
                    if left < seconds:
                        cause = f"its generated code ran for more than {total:g} s in all"
                        raise OutOfTime(cause) from None
                raise
            finally:
                self._generated_seconds += child.seconds

    def seed_child(self) -> contextlib.AbstractAsyncContextManager[Child]:
        return self._fork("loaders.guest", self.limits.protocol_timeout, self.imports)

    def _fork(
        self, entry: str, seconds: float, imports: Sequence[str]
    ) -> contextlib.AbstractAsyncContextManager[Child]:
        lazy = [part for name in imports for part in _LAZY_PARTS.get(name, ())]
        return self._sandbox.child(
            entry,
            limits=Limits(wall_seconds=seconds, memory_mb=self.limits.memory_mb),
            preload=[*imports, *lazy],
            seed=self.job.seed,
        )

    async def call(self, method: str, *arguments: Any, returns: type[Result]) -> Result:
        """Call one of the seed's methods, with plain data or `Held` values."""
        payload = _invocation(method, arguments, returns.__name__, None)
        result = await self._seed.call("call", payload, serve=self.serve)
        if not isinstance(result, returns):
            raise ChildFailed("bad frame", f"sent a result of {method} that has the wrong type")
        return result

    def hold(self, method: str, *arguments: Any, returns: type[str | bool] | None = None) -> Held:
        """Call one of the seed's methods with the next call, and leave its result in the child."""
        kind = returns.__name__ if returns else ""
        self._seed.post("call", _invocation(method, arguments, kind, method))
        return Held(method)

    async def fetch(self, *held: Held) -> Any:
        """The list of these values, or whatever else a hostile child sends."""
        return await self._seed.call("fetch", {"names": [h.name for h in held]}, serve=self.serve)

    def annotate(self, held: Held, key: str, text: str) -> None:
        """Set `key` of a held dict. A held string gets `text` appended instead."""
        self._seed.post("annotate", {"held": held.name, "key": key, "text": text})

    async def ask(self, messages: list[Message], temperature: float = 0.0) -> str:
        """A model call of the runtime's own, which counts towards the task's cap."""
        self._count_calls(1)
        return await self._host(messages, temperature)

    async def serve(self, request: Any) -> Json:
        """Answer a request from `loaders.guest.HostLink`."""
        match request:
            case {"ask": [_, *_] as calls}:
                return await self._serve_calls(calls)
            case {"tool": [str(name), list(arguments), dict(keywords)]}:
                return await self._serve_tool(name, arguments, keywords)
            case {"examples": [int(count), str(like)]} if 0 <= count <= MOST_EXAMPLES:
                self._count_tool_call()
                examples = await self._host.examples(count, like)
                lines = (f"{example['query']} -> {example['answer']}" for example in examples)
                self.note("train examples", "\n".join(lines) or "There are none.")
                return {"result": examples}
        self._count_calls(1)  # or a child could keep the engine busy for free
        return {"invalid": _USAGE}

    async def _serve_calls(self, calls: Sequence[Any]) -> Json:
        self._count_calls(len(calls))
        try:
            checked = [checked_call(call) for call in calls]
        except InvalidCall as fault:
            return {"invalid": str(fault)}
        # They begin in this order, which numbers and bills them. All land before any is judged.
        asked = (self._host(messages, heat, **options) for messages, heat, options in checked)
        replies = await asyncio.gather(*asked, return_exceptions=True)
        errors = [reply for reply in replies if isinstance(reply, BaseException)]
        for error in errors:
            if not isinstance(error, CallRefused):
                raise error
        if errors:
            self._was_refused = True
            return {"refused": str(errors[0])}
        return {"result": [[r, r.message] if isinstance(r, Reply) else r for r in replies]}

    async def _serve_tool(self, name: str, arguments: list[Any], keywords: Json) -> Json:
        self._count_tool_call()
        reply = await self._host.tool(name, arguments, keywords)
        given = [*map(repr, arguments), *(f"{key}={value!r}" for key, value in keywords.items())]
        said = reply.get("failed") or json.dumps(reply["result"], ensure_ascii=False)
        when = f", after model call {self.calls}" if self.calls else ""
        self.note(f"tool {name[:80]}{when}", f"({', '.join(given)[:_ARGUMENT_CHARS]})\n{said}")
        return reply

    def status_of(self, failure: ChildFailed) -> Status:
        if self._was_refused and failure.cause.startswith(CallRefused.__name__):
            return "refused"
        return STATUS_OF_FAILURE[failure.kind]

    def _count_calls(self, count: int) -> None:
        if self.calls + count > self.limits.model_calls:
            raise OutOfCalls(f"asked for more than {self.limits.model_calls} model calls")
        self.calls += count

    def _count_tool_call(self) -> None:
        if self._tool_calls >= (most := self.limits.tool_calls):
            raise OutOfCalls(f"asked for tools and examples more than {most} times")
        self._tool_calls += 1

    async def load(self, child: Child) -> None:
        self._seed = child
        payload = {
            "compiled": await self._compile(),
            "restricted": self.restricted,
            "imports": self.imports,
            "context": self.job.context,
            "messages": [dict(message) for message in self.job.messages],
        }
        child.post("load", payload)

    async def _compile(self) -> str:
        """Bytecode that the engine only passes on. Its maker had not yet run untrusted code."""
        key = (self.job.source, self.restricted)
        compiled = _compiled.pop(key, None) or await self._seed.call(
            "compile", {"source": self.job.source, "restricted": self.restricted}
        )
        _compiled[key] = compiled
        if len(_compiled) > _MAX_COMPILED:
            _compiled.popitem(last=False)
        return compiled


def _invocation(
    method: str, arguments: tuple[Any, ...], returns: str, keep: str | None
) -> dict[str, Any]:
    passed = [{"held": a.name} if isinstance(a, Held) else {"value": a} for a in arguments]
    return {"method": method, "arguments": passed, "returns": returns, "keep": keep}


Runtime = Callable[[Session], Awaitable[Outcome]]


async def run_session(
    runtime: Runtime, job: Job, host: Host, sandbox: Sandbox, limits: TaskLimits
) -> Outcome:
    """Load the candidate and let `runtime` drive it. Outages and `SandboxError` pass through."""
    session = Session(job, host, sandbox, limits)
    async with session.seed_child() as child:
        try:
            await session.load(child)
            outcome = await runtime(session)
        except ChildFailed as failure:
            outcome = Outcome(status=session.status_of(failure), detail=failure.cause)
        except OutOfCalls as excess:
            outcome = Outcome(status="limit", detail=str(excess))
        except OutOfTime as excess:
            outcome = Outcome(status="timeout", detail=str(excess))
        except CallRefused as refusal:
            outcome = Outcome(status="refused", detail=str(refusal))
    if child.printed:
        session.note("printed", child.printed)
    metrics = {**session.metrics, **outcome.metrics}
    return replace(outcome, metrics=metrics, steps=(*session.steps, *outcome.steps))
