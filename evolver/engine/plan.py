"""How one leg's limits are shared between the search and what follows it.

Everything here is reckoned from committed cost, so timing cannot change it. The gateway's ledger
lies beneath, and holds the cap when these estimates are wrong.
"""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass, field

from archive.events import Leg
from archive.usage import Usage, total
from evolver.engine.view import RunView
from evolver.errors import BudgetExhausted
from evolver.tasks.task import Splits

CHALLENGERS = 2  # that meet the seed on validation
_MARGIN = 1.1  # on the measured cost of the test
_TIME_MARGIN = 1.5  # on its time, which varies more
_FINAL_SHARE = 0.35  # of a budget; beyond that, validation and test use only some of their tasks
_VALIDATION_SHARE = 0.04  # it seldom changes the winner, so more is better spent on the search
_FEWEST_TASKS = 24  # below this an interval says little
_SEED_SHARE = 0.2  # of a budget; a seed that would take more is scored on fewer tasks
_TAIL = 1.1  # on the mean cost of the proposals under way
_CRUMBS = 0.12  # of the search's cost; less is not worth filling an empty pipeline again
_CHEAP = 0.5  # of the mean cost, for a proposal whose child is soon dropped
_BAD_LUCK = 3  # standard deviations
_FIRST_GUESS = 1 / 8  # of the most that a call of the architect can cost
_MOST_TRIALS_A_CHILD = 500.0  # a trial that is free still takes time
_SHORTEST_CAP = 2.5  # times the architect's usual reply; a lower cap would cut too many off
_SHORTEST_PROMPT = 0.5  # of its usual one, which still leaves room for the parent and some failures
_PROMPT_MARGIN = 0.97  # of the bytes that fit; the ledger adds some for each message
_UNSPENT = 0.1  # of a budget; to use the last of it is not worth a lower cap
_BYTES_A_TOKEN = 4  # the ledger sets a token aside for each byte of a prompt
_WIDENS_AT = 60  # proposals; a shorter run cannot spare one for a champion that is out of date
_DEPTH_A_LOSS = 4  # further proposals under way, for each that loses between two promotions
_LATELY = 40  # proposals


class Overdrawn(BudgetExhausted):
    """The search has taken its whole share, with proposals still under way."""


@dataclass(frozen=True)
class Allowance:
    """What a proposal may spend, and how far the run has come."""

    room: float = math.inf  # as a share of the budget
    share: Callable[[Usage], float] = lambda usage: 0.0
    progress: float = 0.0  # from 0 to 1, by whichever limit is nearest
    search: float = math.inf  # the share of the budget that the whole search may take
    writing: Usage = field(default_factory=Usage)  # what a child is expected to cost to write
    reply_tokens: int | None = None  # for the architect, where the budget has no room for its cap
    prompt_bytes: int | None = None  # likewise, where even the lowest cap leaves too little

    def trials_a_child(self, trial: Usage | None) -> float:
        """How many such trials cost as much as writing a child."""
        if trial is None or not trial.tokens:
            return _MOST_TRIALS_A_CHILD if self.writing.tokens else 0.0
        ratio = self.writing.tokens / trial.tokens
        if self.share(trial):
            ratio = self.share(self.writing) / self.share(trial)
        elif trial.usd and self.writing.usd:
            ratio = self.writing.usd / trial.usd
        return min(ratio, _MOST_TRIALS_A_CHILD)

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
    architect_prompt: Usage | None = None  # the part of that which is for the prompt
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
        spoken_for = self._spoken_for(view, number)
        if number == len(view.proposals):  # none is under way
            needs = [self._with_one_more(view), spoken_for]
        else:
            needs = [spoken_for.plus(self._proposal_cost(view)), self._at_worst(view, number)]
        most = max(needs, key=self.share)
        return self.tightest_cap(most) if self.share(most) > 1 else None

    def depth(self, view: RunView) -> float:
        """How many proposals may be under way. Each one more is a child of an older champion.

        That matters where a run has few proposals, and while many of them win. The depth grows
        with the square of the run's length, so that short runs stay serial and long ones go wide.
        """
        if self.leg.budget_seconds is not None:
            return math.inf
        each = self.share(self._proposal_cost(view))
        planned = min(self.proposals or math.inf, 1 / each if each else math.inf)
        lately = view.proposals[max(1, len(view.proposals) - _LATELY) :]
        wins = sum(made.fate == "accepted" and made.champion == made.sha for made in lately)
        by_wins = 1 + _DEPTH_A_LOSS * (len(lately) - wins) / (wins + 1)
        return max(1, round(min((planned / _WIDENS_AT) ** 2, by_wins)))

    def allowance(self, view: RunView, number: int) -> Allowance:
        if number == 0:
            return Allowance(_SEED_SHARE, self.share, writing=self._writing(view))
        spoken_for = self._spoken_for(view, number)
        searchable = 1 - self.share(self._held_back(view))
        progress = max(
            (number - 1) / self.proposals if self.proposals else 0.0,
            1 - (1 - self.share(spoken_for)) / max(searchable, 1e-9),
            view.seconds / max(self.search_seconds(view), 1e-9),
        )
        room, search = 1 - self.share(spoken_for), searchable - self.share(self.leg.carried)
        writing, sizes = self._writing(view), self._call_sizes(view, number)
        return Allowance(room, self.share, min(1.0, progress), search, writing, *sizes)

    def search_seconds(self, view: RunView) -> float:
        """When the search must be over, on the run's clock."""
        if self.leg.budget_seconds is None:
            return math.inf
        final = self.final_seconds(view, *self.final_tasks(view)) + self.measuring()
        return self.leg.budget_seconds - min(final, _FINAL_SHARE * self.leg.budget_seconds)

    def final_seconds(self, view: RunView, validation: int, test: int) -> float:
        trials = (1 + CHALLENGERS) * validation + 2 * test
        return _TIME_MARGIN * trials * view.seconds / max(view.trials, 1)

    def final_tasks(self, view: RunView) -> tuple[int, int]:
        """How many validation and test tasks to use. Only the seed's cost decides, no score."""
        return self.fit_final(view.trial_costs.get(view.seed, Usage()))

    def fit_final(self, trial: Usage) -> tuple[int, int]:
        validation, test = len(self.splits.validation), len(self.splits.test)
        if choosing := self.share(trial.times((1 + CHALLENGERS) * validation)):
            validation, _ = shrink(validation, 0, _VALIDATION_SHARE / choosing)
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
        larger = max(self._validation_cost(view), self._least_headroom(view), key=self.share)
        return self.test_cost(view, view.champion).plus(larger)

    def _spoken_for(self, view: RunView, number: int) -> Usage:
        under_way = self._proposal_cost(view).times(_TAIL * (number - len(view.proposals)))
        return total((self.leg.carried, view.spent, under_way, self._held_back(view)))

    def _with_one_more(self, view: RunView) -> Usage:
        """The run's cost with the least that is worth starting: one round of cheap proposals."""
        cheap, depth = self._proposal_cost(view).times(_CHEAP), self.depth(view)
        refill = view.spent.times(_CRUMBS)
        if depth < math.inf:
            refill = min(cheap.times(depth), refill, key=self.share)
        final = self.test_cost(view, view.champion).plus(self._validation_cost(view))
        return total((self.leg.carried, view.spent, max(cheap, refill, key=self.share), final))

    def _at_worst(self, view: RunView, number: int) -> Usage:
        """With bad luck in all up to `number`, which validation may pay for and the test may not.

        A proposal's cost varies by about its mean, and a mean of few proposals is itself unsure.
        """
        count = number + 1 - len(view.proposals)
        deviation = math.sqrt(count + count**2 / len(view.proposals))
        under_way = self._proposal_cost(view).times(count + _BAD_LUCK * deviation)
        kept = self.test_cost(view, view.champion).plus(self._least_headroom(view))
        return total((self.leg.carried, view.spent, under_way, kept))

    def _proposal_cost(self, view: RunView) -> Usage:
        """The mean so far, in which the seed and a guess at the architect count as one."""
        return view.spent.plus(self._writing(view)).times(1 / len(view.proposals))

    def _writing(self, view: RunView) -> Usage:
        guess = self.architect_headroom.times(_FIRST_GUESS)
        return view.writing if len(view.proposals) > 1 and view.writing.tokens else guess

    def _headroom(self, view: RunView, reply_tokens: int, prompt_share: float = 1.0) -> Usage:
        """For a reply that is capped at so many tokens, and that share of the usual prompt."""
        whole, prompt = self.architect_headroom, self.architect_prompt
        if not (prompt and prompt.prompt_tokens and view.writing.tokens):
            return whole
        sent = prompt.times(prompt_share * _usual_prompt(view) / prompt.prompt_tokens)
        reply = whole.minus(prompt).times(reply_tokens / whole.completion_tokens)
        return min(sent.plus(reply), whole, key=self.share)

    def _least_headroom(self, view: RunView) -> Usage:
        cap = self._caps(view).start
        usual = self._headroom(view, cap)
        return (
            self._headroom(view, cap, _SHORTEST_PROMPT) if self.share(usual) > _UNSPENT else usual
        )

    def _caps(self, view: RunView) -> range:
        """Those that the architect may be given. A low one may cut a reply off, so it must pay."""
        usual, whole = view.writing.completion_tokens, self.architect_headroom.completion_tokens
        caps = range(round(_SHORTEST_CAP * usual), whole + 1)
        if self.share(self.architect_headroom) <= _UNSPENT:
            return range(whole, whole + 1)
        fit = bisect(caps, _UNSPENT, key=lambda cap: self.share(self._headroom(view, cap)))
        return caps[max(0, fit - 1) :]

    def _call_sizes(self, view: RunView, number: int) -> tuple[int | None, int | None]:
        """The most tokens of the architect's reply and bytes of its prompt; None for no new limit.

        The ledger sets a whole call aside, which would keep the last dollars unspent. So near the
        end the reply's cap gives way, and after it the prompt.
        """
        spent = self._spoken_for(view, number).minus(self._held_back(view))
        taken = spent.plus(self.test_cost(view, view.champion))

        def is_over(*more: Usage) -> bool:
            return self.share(total((taken, *more))) > 1

        # With room for what a child usually costs, so that a repair may follow.
        caps, writing = self._caps(view), view.writing
        if not (caps and writing.tokens and is_over(writing, self.architect_headroom)):
            return None, None
        if fit := bisect(caps, False, key=lambda n: is_over(writing, self._headroom(view, n))):
            return caps[fit - 1], None
        usual = _usual_prompt(view)
        sizes = range(round(_SHORTEST_PROMPT * usual), 2 * usual + 1)
        fit = bisect(
            sizes, False, key=lambda n: is_over(self._headroom(view, caps[0], n / max(usual, 1)))
        )
        return caps[0], round(_PROMPT_MARGIN * sizes[max(0, fit - 1)])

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


def _usual_prompt(view: RunView) -> int:
    """In bytes."""
    return round(_BYTES_A_TOKEN * view.writing.prompt_tokens)


def shrink(validation: int, test: int, factor: float) -> tuple[int, int]:
    def scaled(count: int) -> int:
        return min(count, max(_FEWEST_TASKS, int(count * factor)))

    return scaled(validation), scaled(test)
