"""How one leg's limits are shared between the search and what follows it.

Everything here is reckoned from committed cost, so timing cannot change it. The gateway's ledger
lies beneath, and holds the cap when these estimates are wrong.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from archive.events import Leg
from archive.usage import Usage, total
from evolver.engine.view import RunView
from evolver.errors import BudgetExhausted
from evolver.tasks.task import Splits

CHALLENGERS = 2  # that meet the seed on validation
_MARGIN = 1.1  # on the measured cost of the test
_FINAL_SHARE = 0.35  # of a budget; beyond that, validation and test use only some of their tasks
_FEWEST_TASKS = 24  # below this an interval says little
_SEED_SHARE = 0.2
_TAIL = 1.1  # on the mean cost of the proposals under way
_CRUMBS = 0.12  # of the search's cost; less is not worth filling an empty pipeline again
_BAD_LUCK = 3  # standard deviations


class Overdrawn(BudgetExhausted):
    """The search has taken its whole share, with proposals still under way."""


@dataclass(frozen=True)
class Allowance:
    """What a proposal may spend, and how far the run has come."""

    room: float = math.inf  # as a share of the budget
    share: Callable[[Usage], float] = lambda usage: 0.0
    progress: float = 0.0  # from 0 to 1, by whichever limit is nearest
    search: float = math.inf  # the share of the budget that the whole search may take

    def covers(self, usage: Usage) -> bool:
        return self.share(usage) <= self.room

    def require_room_after(self, spent: Usage) -> None:
        if self.share(spent) > self.search:
            raise Overdrawn


@dataclass(frozen=True, kw_only=True)
class Plan:
    leg: Leg
    splits: Splits
    population_size: int
    trial_headroom: Usage  # what the ledger needs free to admit a call of a trial
    architect_headroom: Usage
    measuring: Callable[[], float] = lambda: 0.0  # seconds, for a noisy score's last measurements

    @property
    def proposals(self) -> int | None:
        generations = self.leg.generations
        return None if generations is None else generations * self.population_size

    def share(self, usage: Usage) -> float:
        """Of the budget, by the tighter of its two caps."""
        return max(self._shares(usage).values(), default=0.0)

    def limit_reached(self, view: RunView, number: int) -> str | None:
        """Why proposal `number` may not start yet, with all before it committed or under way."""
        if self.proposals is not None and number > self.proposals:
            return "generations"
        # At the pace so far, those under way will be committed at this time.
        if view.seconds * number / len(view.proposals) >= self.search_seconds(view):
            return "budget_seconds"
        spoken_for, each = self._spoken_for(view, number), self._proposal_cost(view)
        if number == len(view.proposals):  # none is under way, so a cheap one may use what is left
            needs = [spoken_for.plus(each.times(0.5)), spoken_for.plus(view.spent.times(_CRUMBS))]
        else:
            needs = [spoken_for.plus(each), self._at_worst(view, number)]
        most = max(needs, key=self.share)
        return self.tightest_cap(most) if self.share(most) > 1 else None

    def allowance(self, view: RunView, number: int) -> Allowance:
        if number == 0:
            return Allowance(_SEED_SHARE, self.share)
        spoken_for = self._spoken_for(view, number)
        searchable = 1 - self.share(self._held_back(view))
        progress = max(
            (number - 1) / self.proposals if self.proposals else 0.0,
            1 - (1 - self.share(spoken_for)) / max(searchable, 1e-9),
            view.seconds / max(self.search_seconds(view), 1e-9),
        )
        room, search = 1 - self.share(spoken_for), searchable - self.share(self.leg.carried)
        return Allowance(room, self.share, min(1.0, progress), search)

    def search_seconds(self, view: RunView) -> float:
        """When the search must be over, on the run's clock."""
        if self.leg.budget_seconds is None:
            return math.inf
        final = self.final_seconds(view, *self.final_tasks(view)) + self.measuring()
        return self.leg.budget_seconds - min(final, _FINAL_SHARE * self.leg.budget_seconds)

    def final_seconds(self, view: RunView, validation: int, test: int) -> float:
        trials = (1 + CHALLENGERS) * validation + 2 * test
        return 1.5 * trials * view.seconds / max(view.trials, 1)

    def final_tasks(self, view: RunView) -> tuple[int, int]:
        """How many validation and test tasks to use. Only the seed's cost decides, no score."""
        return self.fit_final(view.trial_costs.get(view.seed, Usage()))

    def fit_final(self, trial: Usage) -> tuple[int, int]:
        validation, test = len(self.splits.validation), len(self.splits.test)
        whole = self.share(trial.times((1 + CHALLENGERS) * validation + 2 * test))
        return shrink(validation, test, _FINAL_SHARE / whole if whole else 1.0)

    def test_cost(self, view: RunView, champion: str, tasks: int | None = None) -> Usage:
        """By default for the planned tasks, and as if the champion could still change."""
        shas = [view.seed, champion] if tasks is None else {view.seed, champion}
        each = total(view.trial_costs.get(sha, Usage()) for sha in shas)
        count = self.final_tasks(view)[1] if tasks is None else tasks
        return each.times(count * _MARGIN).plus(self.trial_headroom)

    def protected(self, view: RunView, lost: Usage) -> Usage:
        """What the ledger keeps from the search.

        Proposals that cost more than foreseen take from validation, which then uses fewer tasks.
        So the ledger, whose stop depends on timing, seldom has to step in. But the plan knows
        nothing of `lost` calls, and they must not take all of validation.
        """
        spared = min(lost, self._validation_cost(view).times(0.5), key=self.share)
        return self.test_cost(view, view.champion).plus(spared)

    def _validation_cost(self, view: RunView) -> Usage:
        seed, champion = (view.trial_costs.get(sha, Usage()) for sha in (view.seed, view.champion))
        challengers = max(CHALLENGERS, len({view.champion, *view.pinned}))
        return seed.plus(champion.times(challengers)).times(self.final_tasks(view)[0])

    def _held_back(self, view: RunView) -> Usage:
        larger = max(self._validation_cost(view), self.architect_headroom, key=self.share)
        return self.test_cost(view, view.champion).plus(larger)

    def _spoken_for(self, view: RunView, number: int) -> Usage:
        under_way = self._proposal_cost(view).times(_TAIL * (number - len(view.proposals)))
        return total((self.leg.carried, view.spent, under_way, self._held_back(view)))

    def _at_worst(self, view: RunView, number: int) -> Usage:
        """With bad luck in all up to `number`, which validation may pay for and the test may not.

        A proposal's cost varies by about its mean, and a mean of few proposals is itself unsure.
        """
        count = number + 1 - len(view.proposals)
        deviation = math.sqrt(count + count**2 / len(view.proposals))
        under_way = self._proposal_cost(view).times(count + _BAD_LUCK * deviation)
        kept = self.test_cost(view, view.champion).plus(self.architect_headroom)
        return total((self.leg.carried, view.spent, under_way, kept))

    def _proposal_cost(self, view: RunView) -> Usage:
        """The mean so far, in which the seed and a guess at the architect count as one."""
        return view.spent.plus(self.architect_headroom.times(0.5)).times(1 / len(view.proposals))

    def _shares(self, usage: Usage) -> dict[str, float]:
        caps = {
            "budget_tokens": (usage.tokens, self.leg.budget_tokens),
            "budget_usd": (usage.usd, self.leg.budget_usd),
        }
        return {
            name: used / (cap or 1e-12) for name, (used, cap) in caps.items() if cap is not None
        }

    def tightest_cap(self, spent: Usage) -> str:
        shares = self._shares(spent)
        return max(shares, key=lambda cap: shares[cap])


def shrink(validation: int, test: int, factor: float) -> tuple[int, int]:
    def scaled(count: int) -> int:
        return min(count, max(_FEWEST_TASKS, int(count * factor)))

    return scaled(validation), scaled(test)
