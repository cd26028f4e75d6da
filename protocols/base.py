"""The base classes. A seed's methods run in a confined child; the engine calls them in turn."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

from protocols.text import extract_code, shorten

Json = Mapping[str, Any]
Message = Json  # as Chat Completions spells it


class Reply(str):
    """The text of a model's reply. `message` is its whole turn, to be sent back unchanged."""

    message: dict[str, Any]

    def __new__(cls, text: str, message: Json | None = None) -> Self:
        reply = super().__new__(cls, text)
        reply.message = dict(message or {"role": "assistant", "content": text})
        return reply

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        return list(self.message.get("tool_calls") or ())


class Link(Protocol):
    """A seed's line to its host."""

    def ask(self, calls: Sequence[Json]) -> list[str]:
        """Each call has `messages`, `temperature` and perhaps options. All go out at once."""

    def tool(self, name: str, arguments: Sequence[Any], keywords: Json) -> Any: ...

    def examples(self, count: int, like: str) -> list[dict[str, str]]: ...


class Seed:
    """The helpers of every mode. It needs no constructor, so a seed is free to write its own."""

    context_char_limit: int = 90_000
    query_char_limit: int = 24_000
    messages_raw: Sequence[Message] = ()  # the task's own chat messages
    _worker_link: Link | None = None

    def _call_llm(
        self,
        messages: Sequence[Message],
        temperature: float = 0.0,
        *,
        model: str | None = None,
        max_tokens: int | None = None,
        response_format: Json | None = None,
        tools: Sequence[Json] | None = None,
        tool_choice: str | Json | None = None,
    ) -> str:
        """The worker model's reply to chat messages. With `tools`, it is a `Reply`."""
        call = {"messages": messages, "temperature": temperature, "model": model}
        call |= {"max_tokens": max_tokens, "response_format": response_format}
        call |= {"tools": tools, "tool_choice": tool_choice}
        return _link(self, "_call_llm").ask([call])[0]

    def _call_many(
        self, conversations: Sequence[Sequence[Message]], temperature: float = 0.0, **options: Any
    ) -> list[str]:
        """A reply to each list of messages, all asked at once. `options` are `_call_llm`'s."""
        calls = [{**options, "messages": c, "temperature": temperature} for c in conversations]
        return _link(self, "_call_many").ask(calls) if calls else []

    def _call_tool(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        """What a function that the user offers with --tool returns, as JSON data."""
        return _link(self, "_call_tool").tool(name, arguments, keywords)

    def _examples(self, count: int = 3, like: str = "") -> list[dict[str, str]]:
        """Train tasks as `query`, `context` and `answer`. Those most like `like` come first."""
        return _link(self, "_examples").examples(count, like)

    @staticmethod
    def _extract_code(text: str) -> str:
        """The code in a model's reply, without its fences or the prose around them."""
        return extract_code(text)

    @staticmethod
    def _prepare_prompt_text(text: str, limit: int) -> str:
        """`text` in at most `limit` characters: its opening and its close."""
        return shorten(text, limit)


class BaseProtocol(Seed, ABC):
    """Legacy mode: read the context, answer, check the answer."""

    @abstractmethod
    def perception(self, context: str) -> dict[str, Any]:
        """Whatever `cognition` should know of the context."""

    @abstractmethod
    def cognition(self, query: str, perceived_info: dict[str, Any]) -> str:
        """The answer. On a retry, `perceived_info["retry_feedback"]` says what was turned down."""

    @abstractmethod
    def verification(self, answer: str, context: str) -> bool:
        """Whether to give this answer. After three refusals the task has none."""


class BaseCaSCompiler(Seed, ABC):
    """CaS mode: turn the context into code, then solve the query with more code."""

    @abstractmethod
    def compile_sandbox(self, context: str) -> str:
        """Python source that holds the context's facts and rules."""

    @abstractmethod
    def generate_solver(self, query: str, sandbox_schema: str) -> str:
        """Python source that runs after the sandbox's and sets `FINAL_ANSWER`."""


class BaseTDGCompiler(Seed, ABC):
    """TDG mode: write tests for the answer, then an answer that must pass them."""

    @abstractmethod
    def compile_tests(self, context: str, query: str) -> str:
        """Python source of `def test_*(answer)` functions."""

    @abstractmethod
    def generate_answer(
        self, context: str, query: str, messages_raw: Sequence[Message] | None = None
    ) -> str:
        """The first draft of the answer."""


def _link(seed: Seed, helper: str) -> Link:
    if seed._worker_link is None:
        raise RuntimeError(f"{helper} works only during a task, and not in __init__")
    return seed._worker_link


def attach(instance: Seed, link: Link, messages_raw: Sequence[Message]) -> None:
    """Give a newly built seed its host and its task's messages."""
    # Not by assignment, which a seed that is a frozen dataclass would refuse.
    vars(instance).update(_worker_link=link, messages_raw=[dict(m) for m in messages_raw])
