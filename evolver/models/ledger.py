"""The hard cap: the most that a call can cost is set aside before it is sent."""

from __future__ import annotations

from dataclasses import dataclass

from archive.calls import Call, CallLog
from archive.usage import Usage, total
from evolver.errors import BudgetExhausted
from evolver.settings.budget import BudgetSettings


@dataclass(frozen=True)
class Reservation:
    id: int
    role: str
    most: Usage


class Ledger:
    """Each reservation ends in `settle`, `release` or `forfeit`. One left by a crash is forfeit."""

    def __init__(self, calls: CallLog, budget: BudgetSettings) -> None:
        self._calls = calls
        self._budget = budget
        self._capped = budget.budget_tokens is not None or budget.budget_usd is not None
        self._largest = calls.largest()
        self._held = Usage()
        self._reserved = Usage()
        self._untried: set[str] = set()  # roles whose very first call is in flight
        self.lost = calls.unsettled()  # sent, never answered, and perhaps billed
        self.spent = calls.charged()
        self._lost_before = self.lost

    @property
    def leaking(self) -> bool:
        """Unanswered calls have taken over a tenth of the budget since this start."""
        lost = self.lost.minus(self._lost_before)
        return self._cap_passed_by(total([lost] * 10)) is not None

    def hold_back(self, usage: Usage) -> None:
        """Lower the cap by `usage` for calls from now on, in place of any earlier amount."""
        self._held = usage

    def reserve(self, role: str, estimate: Usage) -> Reservation | None:
        """None if the call must wait for others to settle. Raises if even that cannot help."""
        most = _at_least(estimate, self._largest.get(role, Usage()))
        if self._capped:
            needed = total((self.spent, self._held, most))
            if cap := self._cap_passed_by(needed):
                raise BudgetExhausted(self._explain(cap, role, most))
            # Until one bill has come, nothing shows that the server keeps to our estimates.
            if role in self._untried or self._cap_passed_by(needed.plus(self._reserved)):
                return None
        reservation = Reservation(self._calls.reserve(role, most), role, most)
        self._reserved = self._reserved.plus(most)
        if role not in self._largest:
            self._untried.add(role)
        return reservation

    def settle(self, reservation: Reservation, call: Call) -> None:
        try:
            self._calls.record(call, reservation.id)
        except BaseException:
            self.forfeit(reservation)
            raise
        self._close(reservation)
        self.spent = self.spent.plus(call.usage)
        self._largest[call.role] = _at_least(call.usage, self._largest.get(call.role, Usage()))

    def release(self, reservation: Reservation) -> None:
        """The call was certainly not billed."""
        self._close(reservation)
        self._calls.release(reservation.id)

    def forfeit(self, reservation: Reservation) -> None:
        """The call may have been billed, so all that was set aside stays charged."""
        self._close(reservation)
        self.lost = self.lost.plus(reservation.most)
        self.spent = self.spent.plus(reservation.most)

    def odd_bill(self, call: Call | None = None) -> str:
        """Names a bill that its call cannot explain, if it took over a tenth of the budget.

        With no `call`, each role's largest bill is looked at.
        """
        for one in [call] if call else map(self._calls.dearest, self._largest):
            if one and one.overrun and self._cap_passed_by(one.usage.times(10)):
                return (
                    f"{one.model} billed {one.usage.tokens:,} tokens (${one.usage.usd:,.4f}) "
                    f"for one {one.role} call, more than its prompt and output cap allow. Each "
                    "later call reserves as much, so check the provider's usage figures."
                )
        return ""

    def _close(self, reservation: Reservation) -> None:
        self._reserved = self._reserved.minus(reservation.most)
        self._untried.discard(reservation.role)

    def _cap_passed_by(self, usage: Usage) -> str | None:
        tokens, usd = self._budget.budget_tokens, self._budget.budget_usd
        if tokens is not None and usage.tokens > tokens:
            return "tokens"
        return "usd" if usd is not None and usage.usd > usd else None

    def _explain(self, cap: str, role: str, most: Usage) -> str:
        shown = "{:,} tokens".format if cap == "tokens" else "${:,.4f}".format
        parts = {"spent": self.spent, "of that on unanswered calls": self.lost, "held": self._held}
        state = ", ".join(
            f"{shown(amount)} {name}"
            for name, usage in parts.items()
            if (amount := getattr(usage, cap)) or name == "spent"
        )
        or_cap = "" if role == "embedding" else f" or lower --{role}-max-tokens"
        odd = self.odd_bill()
        return (
            f"the budget of {shown(getattr(self._budget, f'budget_{cap}'))} has no room for the "
            f"next {role} call, which may take {shown(getattr(most, cap))} ({state}): "
            f"raise --budget-{cap}{or_cap}{odd and '. '}{odd}"
        )


def _at_least(one: Usage, other: Usage) -> Usage:
    """Only the sum of the tokens is kept, as in the journal's reservations."""
    return Usage(1, max(one.tokens, other.tokens), 0, max(one.usd, other.usd))
