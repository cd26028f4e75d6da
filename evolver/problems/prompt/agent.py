"""What an agent is, and the simplest one: a call to the worker model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from evolver.models.messages import as_text, objects
from evolver.problems.prompt.staging import FILE_VALUES, PLACEHOLDER, fill
from loaders.contract import Host, Message, Outcome

VALUES = FILE_VALUES | {"prompt", "inject", "query", "context"}


@dataclass(frozen=True)
class Turn:
    """One task for an agent. It never holds a gold answer or a rubric."""

    values: Mapping[str, str]  # by the names in `VALUES`
    messages: Sequence[Message]
    descriptors: tuple[int, ...] = ()
    prompts: Mapping[str, str] = field(default_factory=dict)  # by name, where there are several


class Agent(Protocol):
    @property
    def takes(self) -> frozenset[str]:
        """The `VALUES` that it uses, and `ask` or `base_url` if its calls pass through us."""

    @property
    def identity(self) -> Any: ...

    @property
    def brief(self) -> str:
        """What it does with the prompt, for the architect."""

    async def answer(self, turn: Turn, host: Host) -> Outcome:
        """Raises `RunInterrupted` for trouble that no prompt could cause."""


def timed_out(seconds: float) -> Outcome:
    return Outcome(status="timeout", detail=f"the agent ran for more than {seconds:g} s")


class ModelAgent:
    takes = frozenset({"prompt", "ask"})
    identity = "model"
    brief = (
        "The prompt is the worker's system message, and the task follows it. But a prompt that "
        "holds {query} or {context} is a template: it is filled in and sent as the one message."
    )

    async def answer(self, turn: Turn, host: Host) -> Outcome:
        return Outcome(status="answered", answer=await host(_messages(turn)))


def _messages(turn: Turn) -> list[Message]:
    prompt = turn.values["prompt"]
    task = {name: turn.values[name] for name in ("context", "query")}
    if placed := task.keys() & PLACEHOLDER.findall(prompt):
        rest = [text for name, text in task.items() if text and name not in placed]
        text = "\n\n".join((fill(prompt, task), *rest))
        parts = (part for message in turn.messages for part in objects(message["content"]))
        if others := [part for part in parts if part.get("type") != "text"]:  # images
            return [{"role": "user", "content": [{"type": "text", "text": text}, *others]}]
        return [{"role": "user", "content": text}]
    plain = [{"role": "user", "content": "\n\n".join(filter(None, task.values()))}]
    first, *rest_of_chat = turn.messages or plain
    if first["role"] == "system":  # some servers take only one
        return [{"role": "system", "content": f"{prompt}\n\n{as_text(first)}"}, *rest_of_chat]
    return [{"role": "system", "content": prompt}, first, *rest_of_chat]
