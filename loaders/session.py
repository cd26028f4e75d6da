"""What the runtimes share: one candidate on one task, with its model calls brokered and counted."""

import contextlib
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from loaders.contract import Ask, CallRefused, Job, Message, Outcome, Status, Step, TaskLimits
from loaders.imports import SEED_IMPORTS, STANDARD_IMPORTS
from sandbox import Child, ChildFailed, Limits, Sandbox

RESTRICTED = True  # only tests turn this off, to show that the kernel holds alone
CODE_TIMEOUTS = "code_timeouts"  # the metric of a task whose course the clock has changed

_ROLES = ("system", "developer", "user", "assistant")
_MAX_TEMPERATURE = 2.0
_STEP_CHARS = 4000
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
    """The candidate asked for one model call too many. It cannot catch this: it is killed."""


class OutOfTime(Exception):
    """A task's generated code has used up `protocol_timeout`, which ends the task."""


class Session:
    """A runtime's view of a task. Faults raise `ChildFailed`, which `run_session` reports."""

    _seed: Child

    def __init__(self, job: Job, ask: Ask, sandbox: Sandbox, limits: TaskLimits) -> None:
        self.job = job
        self.limits = limits
        named = [name for name in SEED_IMPORTS if name in job.source]
        self.imports = [*STANDARD_IMPORTS, *named, *limits.imports]
        self.restricted = RESTRICTED
        self.steps: list[Step] = []
        self.metrics: dict[str, float] = {}  # they reach the outcome even if the candidate fails
        self.calls = 0
        self._ask = ask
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
        self._count_call()
        return await self._ask(messages, temperature)

    async def serve(self, request: Any) -> dict[str, str]:
        """Answer a request from `loaders.guest.model_link`."""
        if fault := _fault_in(request):
            self._count_call()  # or a child could keep the engine busy for free
            return {"invalid": fault}
        messages: list[Message] = [
            {"role": message["role"], "content": message["content"]}
            for message in request["messages"]
        ]
        try:
            return {"text": await self.ask(messages, float(request["temperature"]))}
        except CallRefused as refusal:
            self._was_refused = True
            return {"refused": str(refusal)}

    def status_of(self, failure: ChildFailed) -> Status:
        if self._was_refused and failure.cause.startswith(CallRefused.__name__):
            return "refused"
        return STATUS_OF_FAILURE[failure.kind]

    def _count_call(self) -> None:
        if self.calls >= self.limits.model_calls:
            raise OutOfCalls(f"asked for more than {self.limits.model_calls} model calls")
        self.calls += 1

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


def _fault_in(request: Any) -> str | None:
    match request:
        case {"messages": [_, *_] as messages, "temperature": temperature}:
            pass
        case _:
            return 'messages must be a list such as [{"role": "user", "content": "..."}]'
    for message in messages:
        if not isinstance(message, dict) or message.get("role") not in _ROLES:
            return f"each message must be a dict whose role is one of {', '.join(_ROLES)}"
        if not isinstance(message.get("content"), str):
            return "each message's content must be a str"
    if type(temperature) not in (int, float) or not 0 <= temperature <= _MAX_TEMPERATURE:
        return f"temperature must be a number from 0 to {_MAX_TEMPERATURE:g}"
    return None


Runtime = Callable[[Session], Awaitable[Outcome]]


async def run_session(
    runtime: Runtime, job: Job, ask: Ask, sandbox: Sandbox, limits: TaskLimits
) -> Outcome:
    """Load the candidate and let `runtime` drive it. Outages and `SandboxError` pass through."""
    session = Session(job, ask, sandbox, limits)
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
