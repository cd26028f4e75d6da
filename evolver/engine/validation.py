"""After the search: the finalists meet on the validation split."""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from archive.events import Standing
from archive.trials import Trial
from archive.usage import Usage, total
from evolver.engine.final_trials import FinalTrials, sample
from evolver.engine.plan import CHALLENGERS
from evolver.engine.scoring import summarize
from evolver.engine.view import RunView
from evolver.tasks.task import Task
from evolver.trials.objective import Mark, mark_repeats

_MARGIN = 1.03  # on the measured cost of validation
_FEWEST_TO_CHOOSE_ON = 16
_TIME = 0.6  # of what is left; the test needs the rest
_NOISY_ROUNDS = 3
_CLEAR_LEAD = 1.5  # standard errors


class Finalist(NamedTuple):
    standing: Standing
    marks: Sequence[Mark]
    trials: Sequence[Trial]  # one for each task


def pick(finalists: Sequence[Finalist]) -> Finalist:
    """The first, unless another clearly beats it: the search knows more than a few tasks show."""
    favourite = finalists[0]

    def clearly_ahead(other: Finalist) -> bool:
        pairs = ((a.value, b.value) for a, b in zip(other.marks, favourite.marks, strict=True))
        leads = [own - rival for own, rival in pairs if own is not None and rival is not None]
        sounder = other.standing.rank[:2] > favourite.standing.rank[:2]
        return sounder or sum(leads) > _CLEAR_LEAD * math.hypot(*leads)

    return max([favourite, *filter(clearly_ahead, finalists)], key=lambda f: f.standing.rank)


@dataclass(frozen=True)
class Validation:
    final: FinalTrials
    view: RunView

    async def run(self, tasks: Sequence[Task]) -> list[Finalist]:
        """The champion comes first. Empty where there is no choice, or no means to make one."""
        final, view, plan = self.final, self.view, self.final.plan
        challengers, seed = self._challengers(), view.seed
        while len(challengers) > 1 and not self._affordable([*challengers, seed], len(tasks)):
            challengers.pop()
        shas = [seed, *challengers] if view.champion == seed else [*challengers, seed]
        fitting = bisect(range(1, len(tasks) + 1), 0, key=lambda n: not self._affordable(shas, n))
        if not challengers or fitting < max(1, min(len(tasks), _FEWEST_TO_CHOOSE_ON)):
            return []
        costs = (plan.test_cost(view, sha) for sha in shas)
        final.services.gateway.ledger.hold_back(max(costs, key=plan.share))
        deadline = plan.leg.budget_seconds
        if deadline is not None:
            deadline -= (1 - _TIME) * (deadline - final.clock.now())
        rounds = _NOISY_ROUNDS if final.services.trials.noise.found else 1
        results = await final.measure("validation", deadline, shas, sample(tasks, fitting), rounds)
        return [await self._finalist(rounds) for rounds in results or ()]

    async def _finalist(self, rounds: Sequence[Sequence[Trial]]) -> Finalist:
        sha, by_task = rounds[0][0].candidate, zip(*rounds, strict=True)
        marks = [await mark_repeats(self.view.objective, trials) for trials in by_task]
        own = summarize(sha, marks)
        feasible = own.feasible and self.view.standings[sha].feasible
        return Finalist(replace(own, feasible=feasible), marks, rounds[0])

    def _challengers(self) -> list[str]:
        """The champion, the pinned, and a second choice in case late promotions were luck."""
        view = self.view
        line = list(dict.fromkeys(proposal.champion for proposal in view.proposals))
        others = sorted(view.ranked(), key=lambda standing: not standing.won)
        flagged = {sha for sha, made in view.candidates.items() if made.flags} - view.pinned
        unfit = {view.seed, *view.banned, *flagged, *(s.sha for s in others if not s.feasible)}
        order = (
            view.champion,
            *sorted(view.pinned),
            line[(len(line) - 1) // 2],
            *(standing.sha for standing in others if standing.tasks),
        )
        allowed = [s for s in dict.fromkeys(order) if s not in unfit]
        return allowed[: CHALLENGERS + len(view.pinned)]

    def _affordable(self, shas: Sequence[str], tasks: int) -> bool:
        view, plan = self.view, self.final.plan
        validation = total(view.trial_costs.get(sha, Usage()) for sha in shas).times(tasks)
        test = max((plan.test_cost(view, sha) for sha in shas), key=plan.share)
        spent = self.final.spent("before validation")
        return plan.share(total((spent, validation.times(_MARGIN), test))) <= 1
