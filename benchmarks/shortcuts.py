"""What spares a simulated run most of its time: storing trials and calls, and queueing them."""

from __future__ import annotations

import itertools
from copy import copy
from typing import Any, TypeVar

from archive.calls import Call, CallLog
from archive.journal import Journal
from archive.trials import Evidence, Trial, TrialLog
from archive.usage import Usage
from evolver.engine.services import Services
from evolver.models.prices import Prices
from evolver.models.request import Reply, Request
from evolver.tasks.task import Task
from loaders.contract import Outcome

T = TypeVar("T")

_FOUND: dict[tuple[str, str, str], Any] = {}


class _Calls(CallLog):
    def __init__(self, journal: Journal) -> None:
        super().__init__(journal.database)
        self._calls: dict[str, Call] = {}

    def reserve(self, role: str, most: Usage) -> int:
        return 0

    def record(self, call: Call, reservation: int | None = None) -> None:
        self._calls[call.key] = call

    def reply(self, key: str) -> tuple[str, str, Usage] | None:
        call = self._calls.get(key)
        return (call.reply, call.finish, call.usage) if call else None

    def get(self, key: str) -> Call:
        return self._calls[key]


class _Trials(TrialLog):
    def __init__(self, journal: Journal) -> None:
        super().__init__(journal.database, journal.gradings)
        self._trials: dict[str, Trial] = {}
        self._evidence: dict[str, Evidence] = {}

    def add(self, trial: Trial, evidence: Evidence, seconds: float) -> None:
        self._trials[trial.key], self._evidence[trial.key] = trial, evidence

    def get(self, key: str) -> Trial | None:
        return self._trials.get(key)

    def evidence(self, key: str) -> Evidence:
        return self._evidence[key]

    def seconds(self, key: str) -> float:
        return 0.0


class _Worker:
    """Answers at once, and is billed by the run's own ledger."""

    def __init__(self, services: Services, endpoint: Any) -> None:
        self._gateway, self._endpoint = services.gateway, endpoint
        self._prices = Prices(services.settings.models.price)
        self._most = services.gateway.headroom("worker", 2000)
        self._numbers = itertools.count()

    async def complete(self, request: Request) -> Reply:
        ledger, model = self._gateway.ledger, "sim-worker"
        if not (reservation := ledger.reserve("worker", self._most)):
            return await self._gateway.complete(request)
        reply = self._endpoint.complete("worker", {"model": model, "messages": request.messages})
        text = reply["choices"][0]["message"]["content"]
        tokens = reply["usage"]["prompt_tokens"], reply["usage"]["completion_tokens"]
        call = Call(
            key=f"worker {next(self._numbers)}",
            role="worker",
            model=model,
            messages=request.messages,
            temperature=request.temperature,
            reply=text,
            finish="stop",
            usage=Usage(1, *tokens, self._prices.usd(model, *tokens)),
        )
        ledger.settle(reservation, call)
        return Reply(key=call.key, text=text, finish="stop", usage=call.usage)


def keep_in_memory(journal: Journal) -> None:
    journal.calls, journal.trials = _Calls(journal), _Trials(journal)


def take(services: Services, endpoint: Any) -> None:
    vars(services.trials)["_gateway"] = _Worker(services, endpoint)


def remembering(part: T, method: str) -> T:
    """For a grader or an analyst, since a simulated worker gives each task one of two answers."""

    async def remembered(task: Task, outcome: Outcome, *rest: Any) -> Any:
        if (key := (method, task.digest, outcome.answer)) not in _FOUND:
            _FOUND[key] = await getattr(part, method)(task, outcome, *rest)
        return _FOUND[key]

    quick = copy(part)
    vars(quick)[method] = remembered
    return quick
