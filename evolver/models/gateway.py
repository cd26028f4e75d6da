"""The one way to a model: journal, budget, limits, deadline and retries."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Self

from archive.calls import CallLog
from archive.usage import Usage
from evolver.errors import BadInput, Diverged, RunInterrupted
from evolver.models import landing
from evolver.models.backends import Backends
from evolver.models.billing import Billing
from evolver.models.delivery import HARMLESS, Delivery, Flight, Parcel
from evolver.models.entries import key_of, reply_of
from evolver.models.ledger import Ledger
from evolver.models.prices import Prices
from evolver.models.request import Reply, Request, Role
from evolver.models.routes import address, route
from evolver.settings.budget import BudgetSettings
from evolver.settings.models import OFFLINE, ModelSettings, is_local

_UNNOTICED_SECONDS = 0.3  # a shorter wait needs no word


class Gateway:
    """Leaving its context aborts the requests in flight, which stay charged. See `drain`.

    If it is left because its task was cancelled, as by Ctrl-C, they first get some time to land.
    """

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
        self._replay = replay
        self._prices = Prices(settings.price)
        self._say_once = once = cache(notify)
        self._backends = Backends(settings, once)
        self.ledger = Ledger(calls, self._budget)
        self._delivery = Delivery(settings, self.ledger, Billing(self._prices, once), notify)
        self._flights: dict[str, Flight] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        self._delivery.stopped = True
        flights = list(self._flights.values())
        try:
            if kind is asyncio.CancelledError:
                await self._let_land(flights)
        finally:
            for flight in flights:
                flight.task.cancel()
            try:
                await asyncio.gather(*(flight.task for flight in flights), return_exceptions=True)
            finally:
                await self._backends.close()

    @property
    def outage(self) -> str:
        """The provider that calls are waiting for, and why. Empty while all answer."""
        return next(iter(self._delivery.outages.values()), "")

    async def complete(self, request: Request) -> Reply:
        model = self._model(request.role, request.model)
        parcel = self._parcel(request, model)
        key = parcel.key
        if key not in self._flights and (found := self._calls.reply(key)):
            return reply_of(key, *found, None if request.plain else self._calls.received(key))
        if self._replay:
            raise Diverged(f"the journal holds no reply to a {request.role} call ({key})")
        reply = await self._join(parcel, model, is_check=False)
        if reply.finish == "length" and request.own_cap != parcel.request.own_cap:
            self._say_once(
                f"A reply to the agent was cut at {parcel.cap:,} tokens, since a budget needs a "
                f"cap and the agent named none: raise --{request.role}-max-tokens."
            )
        return reply

    async def check(self, role: Role, model: str | None = None) -> None:
        """Send one small call, and fail at once if the key, the model or the address is wrong."""
        if self._replay or (model or self._settings.model(role)) == OFFLINE:
            return
        model = self._model(role, model)
        if is_local(model):
            await self._backends.get(role, model)
            return
        for start in itertools.count():
            parcel = self._parcel(
                Request(role=role, messages=HARMLESS, salt=f"check/{start}"), model
            )
            if self._calls.reply(parcel.key) is None:
                break
        reply = await self._join(parcel, model, is_check=True)
        if reply.finish in ("refused", "overflow"):
            raise RunInterrupted(f"the {role} model {model} refused a plain request: {reply.text}")

    async def drain(self) -> None:
        """Wait until the requests that were sent have landed in the journal."""
        while sent := next((f.sent for f in self._flights.values() if f.sent), None):
            await sent.wait()

    def identity(self, role: Role) -> dict[str, object]:
        """What decides a role's replies. A resumed run may change all other settings."""
        settings = self._settings
        extra = {"fields": fields} if (fields := settings.extra_fields(role)) else {}
        return {"model": settings.model(role), "max_tokens": settings.max_tokens(role), **extra}

    def headroom(self, role: Role, prompt_bytes: int = 0, max_tokens: int | None = None) -> Usage:
        """What the ledger needs free to admit a call: the output cap, and a token a byte."""
        cap, url = self._cap(role, max_tokens), address(self._settings, role)
        prices = [self._prices.most_usd(m, prompt_bytes, cap, url=url) for m in self._models(role)]
        return Usage(0, prompt_bytes, cap, max(prices)) if prices else Usage()

    def require_prices(self, roles: Iterable[Role]) -> None:
        for role in roles:
            for model in self._models(role):
                self._require_price(role, model)

    def require_endpoints(self, roles: Iterable[Role]) -> None:
        """Find a missing model or endpoint before any role's check is paid for."""
        for role in roles:
            models = self._models(role)
            if not models and self._settings.model(role) != OFFLINE:
                self._model(role, None)
            if not self._replay and not all(map(is_local, models)):
                route(self._settings, role)

    def _require_price(self, role: Role, model: str) -> None:
        if self._budget.budget_usd is None:
            return
        if not self._prices.knows(model, url := address(self._settings, role)):
            raise BadInput(
                f"--budget-usd needs the price of {model} at {url}: "
                f"give --price {model}=INPUT/OUTPUT in dollars for a million tokens"
            )

    def _models(self, role: Role) -> list[str]:
        settings = self._settings
        names = settings.architect_models if role == "architect" else (settings.model(role),)
        return [name for name in names if name and name != OFFLINE]

    def _model(self, role: Role, other: str | None) -> str:
        model = other or self._settings.model(role)
        if not model or model == OFFLINE:
            hint = " (`local` needs no key)" if role == "worker" else ""
            raise BadInput(f"the {role} has no model to call: give --{role}-model{hint}")
        if not model.isprintable():
            raise BadInput(f"{model!r} is not a model's name")
        return model

    def _cap(self, role: Role, asked: int | None) -> int:
        most = self._settings.max_tokens(role)
        return most if asked is None else min(max(1, asked), most)

    def _parcel(self, request: Request, model: str) -> Parcel:
        cap = self._cap(request.role, request.max_tokens)
        if request.own_cap and request.max_tokens:
            cap = request.max_tokens
        elif request.own_cap and (
            self._budget.budget_tokens or self._budget.budget_usd is not None
        ):
            request = replace(request, own_cap=False)
        extra = self._settings.extra_fields(request.role)
        return Parcel(key_of(request, model, cap, extra), request, cap)

    async def _let_land(self, flights: list[Flight]) -> None:
        """What was sent will be billed, so its reply is worth a wait."""
        for flight in flights:
            if not flight.sent:
                flight.task.cancel()
        if sent := [flight.task for flight in flights if flight.sent]:
            if (await asyncio.wait(sent, timeout=_UNNOTICED_SECONDS))[1]:
                self._notify(
                    f"Stopping. Waiting up to {landing.SECONDS:g} s to keep the replies of calls "
                    "that were already sent; Ctrl-C again gives them up."
                )
            with suppress(TimeoutError):
                await asyncio.wait_for(self.drain(), landing.SECONDS)

    async def _join(self, parcel: Parcel, model: str, *, is_check: bool) -> Reply:
        if self._delivery.stopped:
            raise RunInterrupted("the run has stopped, so no further model call is sent")
        flight, priority = self._flights.get(parcel.key), parcel.request.priority
        if flight is None:
            self._require_price(parcel.request.role, model)
            flight = self._flights[parcel.key] = Flight(parcel, model, priority, is_check)
            flight.task = asyncio.create_task(self._fly(flight))
            flight.task.add_done_callback(_disregard)
        elif priority < flight.priority:
            self._delivery.hurry(flight, priority)
        flight.waiters += 1
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters and not flight.sent:
                self._forget(flight)
                flight.task.cancel()

    def _forget(self, flight: Flight) -> None:
        if self._flights.get(flight.parcel.key) is flight:
            del self._flights[flight.parcel.key]

    async def _fly(self, flight: Flight) -> Reply:
        try:
            backend = await self._backends.get(flight.parcel.request.role, flight.model)
            return await self._delivery.deliver(flight, backend)
        finally:
            self._forget(flight)


def _disregard(task: asyncio.Task[Reply]) -> None:
    """Its waiters get a call's error. With none left, asyncio should not print it."""
    if not task.cancelled():
        task.exception()
