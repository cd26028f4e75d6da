"""What the engine knows of a kind of candidate: how it is validated, and how it is run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from sandbox import Sandbox

Json = Mapping[str, Any]
Message = Json  # as Chat Completions spells it
Stage = Literal["syntax", "lint", "security", "contract", "run"]
Status = Literal["answered", "blocked", "error", "timeout", "crashed", "limit", "refused"]


@dataclass(frozen=True)
class Rejection:
    stage: Stage
    line: int | None
    message: str  # says how to mend it, since the architect repairs from this alone

    def __str__(self) -> str:
        where = f", line {self.line}" if self.line else ""
        return f"{self.stage}{where}: {self.message}"


@dataclass(frozen=True)
class Checked:
    source: str  # with harmless faults mended
    rejection: Rejection | None = None


@dataclass(frozen=True, kw_only=True)
class TaskLimits:
    protocol_timeout: float = 300.0  # seconds a task, not counting waits for the model
    sandbox_timeout: float = 30.0  # seconds for one run of generated code
    model_calls: int = 20
    memory_mb: int = 1024
    imports: tuple[str, ...] = ()  # allowed beyond the standard list
    models: tuple[str, ...] = ()  # that a call may name, where there is a choice
    tools: tuple[str, ...] = ()  # the signature and the docstring of each
    tool_calls: int = 50  # requests for examples count too


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that a candidate may see of a task. It never holds a gold answer or a rubric."""

    source: str
    context: str
    query: str
    messages: Sequence[Message] = ()
    seed: int = 0  # for `random` in the child
    best_answer: str = ""  # to this task so far, where the problem has a warm start


@dataclass(frozen=True)
class Step:
    """Something that happened in a trial, kept so that an author can debug a seed."""

    title: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Outcome:
    status: Status
    answer: str = ""
    detail: str = ""  # why there is no answer
    metrics: Mapping[str, float] = field(default_factory=dict)  # measured by the runtime
    steps: Sequence[Step] = ()


class CallRefused(Exception):
    """The candidate's own request was too long, or was refused. That is its result."""


class Ask(Protocol):
    async def __call__(
        self, messages: Sequence[Message], temperature: float = 0.0, **options: Any
    ) -> str:
        """The worker's reply; given `tools`, a `protocols.base.Reply`. Several may be awaited.

        Any exception but `CallRefused` is an outage: let it pass.
        """


class Host(Ask, Protocol):
    """The one door out of a trial. All that passes it is JSON data, and is journalled."""

    async def forward(self, api: str, body: Json) -> Json:
        """The `status`, `type` and `text` of the HTTP reply to a client's own request.

        `delayed` is true if the provider failed first, and `refusal` says why it was not asked.
        """

    async def tool(self, name: str, arguments: Sequence[Any], keywords: Json) -> Json:
        """The `result`, or why it `failed`."""

    async def examples(self, count: int, like: str) -> list[dict[str, str]]:
        """Train tasks with their answers. Never the task at hand, nor one of its group."""


class Contract(Protocol):
    """Contracts are small picklable values, so that another machine can run their jobs."""

    @property
    def name(self) -> str: ...

    @property
    def suffix(self) -> str:
        """The file ending of a candidate, such as `.py`."""

    @property
    def identity(self) -> Any:
        """JSON data that differs whenever the same job could have another outcome."""

    def brief(self) -> str:
        """All the rules that an architect needs to write a valid candidate."""

    def validate(self, source: str) -> Checked:
        """Find the first fault among syntax, lint, security and contract. Never runs `source`."""

    def fingerprint(self, source: str) -> str:
        """A hash of valid `source` that is blind to comments and layout."""

    async def run(self, job: Job, host: Host, sandbox: Sandbox, /) -> Outcome:
        """Run the candidate confined. Whatever the candidate does wrong is an `Outcome`."""

    def assess(self, outcome: Outcome, score: float) -> Mapping[str, float]:
        """The metrics that need the grade as well: at least `fitness`, which breaks ties."""
