"""The base classes. A seed's methods run in a confined child; the engine calls them in turn."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from protocols.text import extract_code, shorten

Message = Mapping[str, str]
CallLLM = Callable[[Sequence[Message], float], str]


class Seed:
    """The helpers of every mode. It needs no constructor, so a seed is free to write its own."""

    context_char_limit: int = 90_000
    query_char_limit: int = 24_000
    messages_raw: Sequence[Message] = ()  # the task's own chat messages
    _worker_link: CallLLM | None = None

    def _call_llm(self, messages: Sequence[Message], temperature: float = 0.0) -> str:
        """The worker model's reply to chat messages, each with a `role` and a `content`."""
        if self._worker_link is None:
            raise RuntimeError("_call_llm works only during a task, and not in __init__")
        return self._worker_link(messages, temperature)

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


def attach(instance: Seed, call_llm: CallLLM, messages_raw: Sequence[Message]) -> None:
    """Give a newly built seed its model and its task's messages."""
    # Not by assignment, which a seed that is a frozen dataclass would refuse.
    vars(instance).update(_worker_link=call_llm, messages_raw=[dict(m) for m in messages_raw])
