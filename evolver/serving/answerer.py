"""One protocol, ready to answer, confined as it was in training."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from archive.calls import Call, CallLog
from archive.database import FILE_NAME, Database
from archive.hashing import digest
from archive.journal import Journal
from archive.usage import Usage
from evolver.errors import BadInput, NoAnswer
from evolver.models.gateway import Gateway
from evolver.models.messages import as_text
from evolver.models.meter import Meter
from evolver.problems.inputs import valid_seed
from evolver.problems.offer import offer_of
from evolver.problems.protocol import protocol_contract, read_seed
from evolver.runs.record import saved_inputs
from evolver.serving.formats import JsonFormat
from evolver.settings.groups import Settings
from evolver.settings.merge import read_config, resolve
from evolver.tasks.chat import parse_messages, query_and_context
from evolver.tasks.task import Task
from evolver.trials.examples import Examples
from evolver.trials.host import Offer, TrialHost
from loaders.contract import Contract, Job, Message
from sandbox import Sandbox

_PATIENCE = 10.0  # seconds to wait out an outage, since someone is waiting for the answer
_OF_WORKER = ("model", "base_url", "api_mode", "max_tokens", "reasoning_effort", "extra_body")
_INHERITED = ("base_url", *(f"worker_{name}" for name in _OF_WORKER))


@dataclass(frozen=True)
class Question:
    context: str
    query: str
    messages: Sequence[Message] = ()

    @classmethod
    def from_chat(cls, messages: object) -> Question:
        """Split as a task's messages are. Raises `BadInput`."""
        if isinstance(messages, list | tuple):
            messages = [turn for turn in map(_portable, messages) if turn is not None]
        parsed = parse_messages(messages)
        query, context = query_and_context(parsed)
        return cls(context, query, parsed)


def _portable(message: object) -> object:
    """As any worker takes it. None for an assistant's turn that says nothing."""
    match message:
        case {"role": "developer", **rest}:
            return {**rest, "role": "system"}
        case {"role": "assistant"} if isinstance(message, dict) and not message.get("content"):
            return {"role": "assistant", "content": text} if (text := as_text(message)) else None
    return message


@dataclass(frozen=True)
class Prepared:
    """A valid protocol and its settings. Nothing has been started for it yet."""

    source: str
    contract: Contract
    settings: Settings
    offer: Offer


def prepare(seed: str, flags: Mapping[str, Any], config: Path | None = None) -> Prepared:
    """A file in a run's folder takes that run's worker, limits, tools and train examples."""
    source = read_seed(seed)
    given = read_config(config) if config else {}
    given |= {name: value for name, value in flags.items() if value is not None}
    inherited, train = _of_its_run(Path(seed).expanduser(), with_train="_examples" in source)
    defaults = {"outage_timeout": _PATIENCE, **inherited}
    if given.get("base_url"):
        defaults.pop("worker_base_url", None)
    settings = resolve(defaults | given)
    offer = replace(offer_of(settings), examples=Examples(train))
    contract = protocol_contract(source, settings, offer)
    if "self._examples(" in source and "def _examples(" not in source and not train:
        raise BadInput(f"{seed} asks for train examples: use the file in its run's folder")
    return Prepared(valid_seed(source, contract, seed), contract, settings, offer)


def _of_its_run(file: Path, with_train: bool) -> tuple[dict[str, Any], Sequence[Task]]:
    folder = file.parent.parent if file.parent.name == "archive" else file.parent
    if not (file.is_file() and (folder / FILE_NAME).is_file()):
        return {}, ()
    with Journal.reader(folder) as journal:
        saved = journal.settings
        train = saved_inputs(journal).splits.train if with_train else ()
    if saved.get("run"):
        raise BadInput(f"{file} is part of an application: run it as you run your own")
    if saved.get("kind", "protocol") != "protocol":
        raise BadInput(f"{file} is a {saved['kind']}, and only a protocol can answer questions")
    # As on resume, the environment gives back the credentials that a saved URL lacks.
    run = resolve({}, saved=saved)
    return {name: getattr(run.models, name) for name in _INHERITED} | vars(run.sandbox), train


class Answerer:
    def __init__(self, prepared: Prepared, gateway: Gateway, sandbox: Sandbox) -> None:
        self.gateway = gateway
        self._prepared = prepared
        self._sandbox = sandbox
        self._children = asyncio.Semaphore(prepared.settings.models.concurrency + 4)

    async def answer(self, question: Question, form: JsonFormat | None = None) -> tuple[str, Usage]:
        """Raises `NoAnswer` if the protocol fails, and `RunInterrupted` if its model does."""
        source = self._prepared.source
        key = digest(source, question.context, question.query)
        meter = Meter(self.gateway, key)
        job = Job(source=source, seed=int(key[:15], 16), **vars(question))
        host = TrialHost(
            meter, self._prepared.offer, Task(task_id="", query=job.query, context=job.context)
        )
        async with self._children:
            outcome = await self._prepared.contract.run(job, host, self._sandbox)
        if outcome.status != "answered":
            raise NoAnswer(f"the protocol gave no answer ({outcome.status}): {outcome.detail}")
        text = await form.shape(question.query, outcome.answer, meter) if form else outcome.answer
        return text, meter.usage


class _Forgetful(CallLog):
    """A server runs for months, and what its users ask is not ours to keep."""

    def record(self, call: Call, reservation: int | None = None) -> None:
        if reservation is not None:
            self.release(reservation)


@asynccontextmanager
async def open_answerer(
    prepared: Prepared, notify: Callable[[str], None]
) -> AsyncIterator[Answerer]:
    settings, database = prepared.settings, Database(None)
    gateway = Gateway(settings.models, _Forgetful(database), budget=settings.budget, notify=notify)
    try:
        gateway.require_endpoints(["worker"])
        gateway.require_prices(["worker"])
        isolation = settings.sandbox.require_isolation
        async with gateway, Sandbox(require_isolation=isolation) as sandbox:
            if sandbox.warning:
                notify(sandbox.warning)
            yield Answerer(prepared, gateway, sandbox)
    finally:
        database.close()
