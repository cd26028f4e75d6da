"""The one way to a model: journal, budget, limits, deadline and retries."""

from __future__ import annotations

import asyncio
import itertools
import random
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Self, cast

from archive.calls import Call, CallLog
from archive.hashing import digest
from archive.usage import Usage
from evolver.errors import BadInput, Diverged, RunInterrupted
from evolver.models.admission import Admission, Lane, Ticket
from evolver.models.backends import Backend, Backends
from evolver.models.billing import Billing, prompt_bound
from evolver.models.ledger import Ledger, Reservation
from evolver.models.outcomes import Answer, Resend, Trouble
from evolver.models.prices import Prices
from evolver.models.request import Finish, Reply, Request, Role
from evolver.models.routes import Redactor, route
from evolver.settings.budget import BudgetSettings
from evolver.settings.models import OFFLINE, ModelSettings, is_local

_CHECK = ({"role": "user", "content": "Reply with the word OK."},)
_CHECK_CAP = 32
_FIRST_BACKOFF = 0.2
_LONGEST_BACKOFF = 30.0
_LOSSES_BORNE = 3  # for one call, even under a budget so small that each loss tells
_QUIET_SECONDS = 5.0  # a shorter outage is not worth a message


@dataclass(eq=False)
class _Flight:
    """One call, for all who wait for it."""

    key: str
    request: Request
    model: str
    priority: int
    is_check: bool
    waiters: int = 0
    ticket: Ticket | None = None
    sent: asyncio.Event | None = None  # exists while an attempt is out, and is set when it lands
    task: asyncio.Task[Reply] = field(init=False)


class Gateway:
    """Leaving its context aborts the requests in flight, which stay charged. See `drain`."""

    def __init__(
        self,
        settings: ModelSettings,
        calls: CallLog,
        *,
        budget: BudgetSettings | None = None,
        notify: Callable[[str], None],
        replay: bool = False,
    ) -> None:
        self._settings = settings
        self._calls = calls
        self._budget = budget or BudgetSettings()
        self._notify = notify
        self._notify_once = cache(notify)
        self._replay = replay
        self._prices = Prices(settings.price)
        self._billing = Billing(self._prices, self._notify_once)
        self._redact = Redactor(settings)
        self._backends = Backends(settings, self._notify_once)
        self.ledger = Ledger(calls, self._budget)
        self._admission = Admission(settings.concurrency, self.ledger)
        self._flights: dict[str, _Flight] = {}
        self._outages: set[Lane] = set()  # those that the user has been told of
        self._jitter = random.Random()
        self._closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._closed = True
        tasks = [flight.task for flight in self._flights.values()]
        for task in tasks:
            task.cancel()
        try:
            await asyncio.gather(*tasks, return_exceptions=True)
        finally:
            await self._backends.close()

    async def complete(self, request: Request) -> Reply:
        model = self._model(request.role, request.model)
        key = self._key(request, model)
        if key not in self._flights and (found := self._calls.reply(key)):
            text, finish, usage = found
            return Reply(key=key, text=text, finish=cast(Finish, finish), usage=usage)
        if self._replay:
            raise Diverged(f"the journal holds no reply to a {request.role} call ({key})")
        return await self._join(key, request, model, is_check=False)

    async def check(self, role: Role, model: str | None = None) -> None:
        """Send one small call, and fail at once if the key, the model or the address is wrong."""
        if self._replay or (model or self._settings.model(role)) == OFFLINE:
            return
        model = self._model(role, model)
        if is_local(model):
            await self._backends.get(role, model)
            return
        for start in itertools.count():
            request = Request(role=role, messages=_CHECK, salt=f"check/{start}")
            if self._calls.reply(key := self._key(request, model)) is None:
                break
        reply = await self._join(key, request, model, is_check=True)
        if reply.finish in ("refused", "overflow"):
            raise RunInterrupted(f"the {role} model {model} refused a plain request: {reply.text}")

    async def drain(self) -> None:
        """Wait until the requests that were sent have landed in the journal."""
        while sent := next((f.sent for f in self._flights.values() if f.sent), None):
            await sent.wait()

    def identity(self, role: Role) -> dict[str, object]:
        """What decides a role's replies. A resumed run may change all other settings."""
        return {"model": self._settings.model(role), "max_tokens": self._settings.max_tokens(role)}

    def headroom(self, role: Role, prompt_bytes: int = 0) -> Usage:
        """What the ledger needs free to admit a call: the output cap, and a token a byte."""
        cap = self._settings.max_tokens(role)
        bounds = (self._billing.most(model, prompt_bytes, cap) for model in self._models(role))
        return max(bounds, key=lambda bound: bound.usd, default=Usage())._replace(calls=0)

    def require_prices(self, roles: Iterable[Role]) -> None:
        for role in roles:
            for model in self._models(role):
                self._require_price(model)

    def require_endpoints(self, roles: Iterable[Role]) -> None:
        """Find a missing model or endpoint before any role's check is paid for."""
        for role in roles:
            models = self._models(role)
            if not models and self._settings.model(role) != OFFLINE:
                self._model(role, None)
            if not self._replay and not all(map(is_local, models)):
                route(self._settings, role)

    def _require_price(self, model: str) -> None:
        if self._budget.budget_usd is not None and not self._prices.knows(model):
            raise BadInput(
                f"--budget-usd needs the price of {model}: "
                f"give --price {model}=INPUT/OUTPUT in dollars for a million tokens"
            )

    def _models(self, role: Role) -> list[str]:
        settings = self._settings
        names = settings.architect_models if role == "architect" else (settings.model(role),)
        return [name for name in names if name and name != OFFLINE]

    def _model(self, role: Role, other: str | None) -> str:
        model = other or self._settings.model(role)
        if not model or model == OFFLINE:
            raise BadInput(f"the {role} has no model to call: give --{role}-model")
        if not model.isprintable():
            raise BadInput(f"{model!r} is not a model's name")
        return model

    def _key(self, request: Request, model: str) -> str:
        cap = self._settings.max_tokens(request.role)
        messages = [dict(message) for message in request.messages]
        return digest(request.role, model, cap, messages, float(request.temperature), request.salt)

    async def _join(self, key: str, request: Request, model: str, *, is_check: bool) -> Reply:
        if self._closed:
            raise RunInterrupted("the run has stopped, so no further model call is sent")
        flight = self._flights.get(key)
        if flight is None:
            self._require_price(model)
            flight = self._flights[key] = _Flight(key, request, model, request.priority, is_check)
            flight.task = asyncio.create_task(self._fly(flight))
            flight.task.add_done_callback(_disregard)
        elif request.priority < flight.priority:
            flight.priority = request.priority
            if flight.ticket:
                self._admission.queue(flight.ticket, flight.priority)
        flight.waiters += 1
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters and not flight.sent:
                self._forget(flight)
                flight.task.cancel()

    def _forget(self, flight: _Flight) -> None:
        if self._flights.get(flight.key) is flight:
            del self._flights[flight.key]

    async def _fly(self, flight: _Flight) -> Reply:
        try:
            backend = await self._backends.get(flight.request.role, flight.model)
            return await self._persist(flight, backend)
        finally:
            self._forget(flight)

    async def _persist(self, flight: _Flight, backend: Backend) -> Reply:
        """Attempt the call until it is answered, holding no slot in between."""
        role = flight.request.role
        lane = self._admission.lane(backend.endpoint)
        cap = self._settings.max_tokens(role)
        prompt = prompt_bound(flight.request)
        failures, failing_since = 0, 0.0
        while flight.waiters:
            # A check reserves the whole cap too: it may be the first sign that a server ignores it.
            most = self._billing.most(flight.model, prompt + backend.hidden_prompt, cap)
            flight.ticket = Ticket(lane, role, most)
            reservation = await self._admission.enter(flight.ticket, flight.priority)
            flight.sent = landed = asyncio.Event()
            try:
                outcome = await self._attempt(flight, backend, reservation, prompt, cap)
                if isinstance(outcome, Reply):
                    lane.answered()
                    self._outages.discard(lane)
                    return outcome
                if isinstance(outcome, Resend):
                    cap = outcome.cap
                    continue
                failing_since = failing_since or time.monotonic()
                waited = time.monotonic() - failing_since
                delay = self._back_off(flight, backend, outcome, failures, waited)
            finally:
                flight.sent = None
                landed.set()
                self._admission.leave(lane)
            failures += 1
            if flight.waiters:
                await asyncio.sleep(delay)
        raise asyncio.CancelledError

    async def _attempt(
        self, flight: _Flight, backend: Backend, reservation: Reservation, prompt: int, cap: int
    ) -> Reply | Resend | Trouble:
        """Send once, and close the reservation whatever happens."""
        cap = min(cap, _CHECK_CAP) if flight.is_check else cap
        try:
            outcome = await backend.send(flight.request, cap, flight.key)
            if isinstance(outcome, Answer):
                usage = self._billing.bill(backend, prompt, cap, outcome)
                call = self._call(flight, outcome, usage)
        except BaseException:
            self.ledger.forfeit(reservation)
            raise
        if isinstance(outcome, Answer):
            self.ledger.settle(reservation, call)
            return Reply(key=call.key, text=call.reply, finish=outcome.finish, usage=usage)
        if isinstance(outcome, Trouble) and outcome.maybe_billed:
            self.ledger.forfeit(reservation)
        else:
            self.ledger.release(reservation)
        return outcome

    def _call(self, flight: _Flight, answer: Answer, usage: Usage) -> Call:
        request, redact = flight.request, self._redact
        from_provider = answer.finish in ("refused", "overflow")
        return Call(
            key=flight.key,
            role=request.role,
            model=flight.model,
            messages=[{**m, "content": redact.text(m["content"])} for m in request.messages],
            temperature=request.temperature,
            reply=redact.line(answer.text) if from_provider else redact.text(answer.text),
            finish=answer.finish,
            usage=usage,
        )

    def _back_off(
        self, flight: _Flight, backend: Backend, trouble: Trouble, failures: int, waited: float
    ) -> float:
        """Slow the endpoint's lane and return the seconds to wait, or give up."""
        who = f"the {flight.request.role} model {flight.model} at {backend.endpoint}"
        cause = self._redact.line(trouble.cause)
        if trouble.fatal or (trouble.wrong_address and flight.is_check):
            raise RunInterrupted(f"{who}: {cause}")
        if trouble.maybe_billed and failures >= _LOSSES_BORNE and self.ledger.leaking:
            raise RunInterrupted(f"{who} keeps losing calls, which the budget must count: {cause}")
        patience = self._settings.outage_timeout
        asked = trouble.retry_after or 0.0
        if waited + asked >= patience:
            why = f"asks for a wait of {asked:.0f} s" if asked else f"failed for {waited:.0f} s"
            raise RunInterrupted(f"{who} {why}, and --outage-timeout is {patience:g} s: {cause}")
        backoff = min(_FIRST_BACKOFF * 2 ** min(failures, 16), _LONGEST_BACKOFF)
        delay = min(max(asked, backoff * self._jitter.uniform(0.5, 1)), patience - waited)
        lane = self._admission.lane(backend.endpoint)
        if trouble.throttled:
            lane.throttled()
        if not failures and lane.failed():
            self._admission.pause(lane, delay)
        if waited + delay > _QUIET_SECONDS and lane not in self._outages:
            self._outages.add(lane)
            self._notify(f"Waiting up to {patience:g} s for {who}: {cause}")
        return delay


def _disregard(task: asyncio.Task[Reply]) -> None:
    """Its waiters get a call's error. With none left, asyncio should not print it."""
    if not task.cancelled():
        task.exception()
