"""Sends one call until it is answered: retries, outages, and whose fault an unclear error is."""

from __future__ import annotations

import asyncio
import random
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from evolver.errors import RunInterrupted
from evolver.models import landing
from evolver.models.admission import Admission, Lane, Ticket
from evolver.models.backends import Backend
from evolver.models.billing import Billing, Bound
from evolver.models.entries import call_of, reply_of
from evolver.models.ledger import Ledger, Reservation
from evolver.models.outcomes import Answer, Resend, Trouble
from evolver.models.request import Reply, Request
from evolver.models.routes import Redactor
from evolver.settings.models import ModelSettings

HARMLESS = ({"role": "user", "content": "Reply with the word OK."},)
_CHECK_CAP = 32
_FIRST_BACKOFF = 0.2
_LONGEST_BACKOFF = 30.0
_LOSSES_BORNE = 3  # for one call, even under a budget so small that each loss tells
_QUIET_SECONDS = 5.0  # a shorter outage is not worth a message
# Harmless requests that must work, each between two failures of a request, before it is blamed.
# With one, a provider that fails one call in ten at random would be mistaken once in a hundred.
_PROBES = 2


@dataclass(frozen=True)
class Parcel:
    key: str
    request: Request
    cap: int


@dataclass(eq=False)
class Flight:
    """One call, for all who wait for it."""

    parcel: Parcel
    model: str
    priority: int
    is_check: bool
    waiters: int = 0
    ticket: Ticket | None = None
    sent: asyncio.Event | None = None  # exists while an attempt is out, and is set when it lands
    task: asyncio.Task[Reply] = field(init=False)


class Delivery:
    def __init__(
        self,
        settings: ModelSettings,
        ledger: Ledger,
        billing: Billing,
        notify: Callable[[str], None],
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._billing = billing
        self._notify = notify
        self._redact = Redactor(settings)
        self._admission = Admission(settings.concurrency, ledger)
        self.outages: dict[Lane, str] = {}  # those that the user has been told of, in those words
        self._jitter = random.Random()
        self.stopped = False  # nothing more is to be sent

    def hurry(self, flight: Flight, priority: int) -> None:
        flight.priority = priority
        if flight.ticket:
            self._admission.queue(flight.ticket, priority)

    async def deliver(self, flight: Flight, backend: Backend) -> Reply:
        """Attempt the call until it is answered, holding no slot in between."""
        parcel = flight.parcel
        failures, probes, failing_since = 0, 0, 0.0
        while True:
            async with self._turn(flight, backend, parcel) as reservation:
                outcome = await self._attempt(flight, backend, parcel, reservation, probes)
                if isinstance(outcome, Reply):
                    return replace(outcome, delayed=True) if failing_since else outcome
                if isinstance(outcome, Resend):
                    parcel = replace(parcel, cap=outcome.cap)
                    continue
                failing_since = failing_since or time.monotonic()
                doubted = outcome.if_own and time.monotonic() - failing_since >= outcome.doubt_after
                if probing := bool(doubted) and not flight.is_check:
                    delay = 0.0
                else:  # before the slot is given up, so that a pause holds the next call back
                    delay = self._back_off(flight, backend, outcome, failures, failing_since)
            if probing:
                if (trouble := await self._probe(flight, backend)) is None:
                    probes += 1
                    continue
                delay = self._back_off(flight, backend, trouble, failures, failing_since)
            failures, probes = failures + 1, 0
            if flight.waiters:
                await asyncio.sleep(delay)

    async def _probe(self, flight: Flight, backend: Backend) -> Trouble | None:
        """What keeps a small, harmless request from working now, if anything does."""
        # With the call's own cap: if that is refused, it is the user's to mend and no result.
        request = Request(role=flight.parcel.request.role, messages=HARMLESS)
        cap = flight.parcel.cap and max(flight.parcel.cap, _CHECK_CAP)
        parcel = Parcel(secrets.token_hex(12), request, cap)
        while True:
            async with self._turn(flight, backend, parcel) as reservation:
                outcome = await self._attempt(flight, backend, parcel, reservation, probes=0)
            match outcome:
                case Resend(cap):
                    parcel = replace(parcel, cap=cap)
                case Trouble():
                    return outcome
                case Reply(finish="refused" | "overflow"):
                    return Trouble(f"even a plain request is refused: {outcome.text}")
                case _:
                    return None

    @asynccontextmanager
    async def _turn(
        self, flight: Flight, backend: Backend, parcel: Parcel
    ) -> AsyncIterator[Reservation]:
        if self.stopped or not flight.waiters:
            raise asyncio.CancelledError
        lane = self._admission.lane(backend.endpoint)
        # A check reserves the whole cap too: it may be the first sign that a server ignores it.
        most = self._billing.most(backend, Bound.of(parcel.request, parcel.cap))
        flight.ticket = Ticket(lane, parcel.request.role, most)
        reservation = await self._admission.enter(flight.ticket, flight.priority)
        flight.sent = landed = asyncio.Event()
        landing.awaited.add(landed)
        try:
            yield reservation
        finally:
            flight.sent = None
            landing.awaited.discard(landed)
            landed.set()
            self._admission.leave(lane)

    async def _attempt(
        self,
        flight: Flight,
        backend: Backend,
        parcel: Parcel,
        reservation: Reservation,
        probes: int,
    ) -> Reply | Resend | Trouble:
        """Send once, and close the reservation whatever happens."""
        request = parcel.request
        # The user's own fields may need the whole cap, as a budget for thinking does.
        small = flight.is_check and not self._settings.extra_fields(request.role)
        cap = min(parcel.cap, _CHECK_CAP) if small else parcel.cap
        try:
            bound = Bound.of(request, cap)
            outcome = await backend.send(request, cap, bound.prompt, parcel.key)
            if isinstance(outcome, Trouble) and outcome.if_own and probes >= _PROBES:
                outcome = outcome.if_own
            if isinstance(outcome, Answer):
                usage = self._billing.bill(backend, request, bound, outcome)
                call = call_of(parcel.key, flight.model, request, outcome, usage, self._redact)
                call = replace(call, overrun=usage.tokens > sum(bound))
        except BaseException:
            self._ledger.forfeit(reservation)
            raise
        if isinstance(outcome, Answer):
            self._ledger.settle(reservation, call)
            if odd := self._ledger.odd_bill(call):
                self._notify(odd)
            lane = self._admission.lane(backend.endpoint)
            lane.answered()
            self.outages.pop(lane, None)
            return reply_of(call.key, call.reply, call.finish, usage, call.received)
        if isinstance(outcome, Trouble) and outcome.maybe_billed:
            self._ledger.forfeit(reservation)
        else:
            self._ledger.release(reservation)
        return outcome

    def _back_off(
        self, flight: Flight, backend: Backend, trouble: Trouble, failures: int, since: float
    ) -> float:
        """Slow the endpoint's lane and return the seconds to wait, or give up."""
        who = f"the {flight.parcel.request.role} model {flight.model} at {backend.endpoint}"
        cause = self._redact.line(trouble.cause)
        if trouble.fatal or (trouble.wrong_address and flight.is_check):
            raise RunInterrupted(f"{who}: {cause}")
        if trouble.maybe_billed and failures >= _LOSSES_BORNE and self._ledger.leaking:
            raise RunInterrupted(f"{who} keeps losing calls, which the budget must count: {cause}")
        lane, patience = self._admission.lane(backend.endpoint), self._settings.outage_timeout
        # One outage is waited out once, and not again by each call that meets it.
        waited = time.monotonic() - min(since, lane.down_since())
        asked = trouble.retry_after or 0.0
        if waited + asked >= patience:
            why = f"asks for a wait of {asked:.0f} s" if asked else f"failed for {waited:.0f} s"
            raise RunInterrupted(f"{who} {why}, and --outage-timeout is {patience:g} s: {cause}")
        backoff = min(_FIRST_BACKOFF * 2 ** min(failures, 16), _LONGEST_BACKOFF)
        delay = min(max(asked, backoff * self._jitter.uniform(0.5, 1)), patience - waited)
        if trouble.throttled:
            lane.throttled()
        if not failures and lane.failed():
            self._admission.pause(lane, delay)
        if waited + delay > _QUIET_SECONDS and lane not in self.outages:
            self.outages[lane] = f"Waiting up to {patience:g} s for {who}: {cause}"
            self._notify(self.outages[lane])
        return delay
