"""The last comparison of seed and winner: on the sealed test, or by fresh measurements."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from archive.events import Holdout
from archive.trials import Trial
from archive.usage import Usage
from evolver.engine.final_trials import FinalTrials, sample
from evolver.engine.services import Services
from evolver.engine.view import RunView
from evolver.tasks.task import Task
from evolver.trials.holdout import compare, speaks_for_others
from evolver.trials.noise import FEWEST_PAIRS, affordable_pairs
from evolver.trials.statistics import TAIL

_EARLY_LOOKS = (FEWEST_PAIRS, 3 * FEWEST_PAIRS, 9 * FEWEST_PAIRS)
_EARLY_TAIL = 0.003  # of `TAIL`, for each; the last look has the rest
_ROUNDS_OF_TASKS = (3, 12)  # the fewest and the most, where the interval is over tasks
_TIME_MARGIN = 1.5


class Tested(NamedTuple):
    holdout: Holdout
    seed: Sequence[Trial]  # one for each task
    best: Sequence[Trial]


def measuring_seconds(services: Services) -> float:
    """What the last comparison may take where the score varies."""
    if not (each := services.trials.noise.seconds):
        return 0.0
    each *= len(services.problem.splits.test or services.problem.splits.train)
    pairs = services.settings.program.measurements or affordable_pairs(each)
    return 2 * each * pairs * _TIME_MARGIN


@dataclass(frozen=True)
class SealedTest:
    final: FinalTrials
    view: RunView
    winner: str

    async def run(self, planned: Sequence[Task]) -> Tested | None:
        """None where the budget ran out first."""
        final, services, leg = self.final, self.final.services, self.final.plan.leg
        tasks = self._widened(planned)
        services.gateway.ledger.hold_back(Usage())
        uses = sum(bool(services.journal.decision(f"final/{n}/test")) for n in range(leg.number))
        final.decide("test", lambda: True)
        shas, tested = [self.view.seed, self.winner], None
        for rounds, tail in self._looks(tasks):
            phase = "test" if rounds == 1 else f"test of {rounds} rounds"
            results = await final.measure(phase, leg.budget_seconds, shas, tasks, rounds)
            if results is None:
                break
            seed, best = results
            holdout = compare(services.problem, tasks, seed, best, tail)
            tested = Tested(replace(holdout, uses=uses + 1), seed[0], best[0])
            if holdout.verdict != "no_clear_gain" or self.winner == self.view.seed:
                break
        return tested

    def _looks(self, tasks: Sequence[Task]) -> list[tuple[int, float]]:
        """After how many rounds to judge, and with what share of the chance of a false verdict.

        A clear result ends the measuring early. The shares add up, so looking often is no cheat.
        """
        services = self.final.services
        if not services.trials.noise.found:
            return [(1, TAIL)]
        over_tasks = speaks_for_others(services.problem, tasks)
        most = self.final.decide("rounds", lambda: self._most_rounds(len(tasks), over_tasks))
        early = [(n, _EARLY_TAIL) for n in _EARLY_LOOKS if n < most and not over_tasks]
        return [*early, (most, TAIL - _EARLY_TAIL * len(early))]

    def _most_rounds(self, tasks: int, over_tasks: bool) -> int:
        services, log = self.final.services, self.final.services.journal.trials
        seconds = tasks * median(log.seconds(trial.key) for trial in log.of(self.view.seed))
        fewest, most = _ROUNDS_OF_TASKS
        rounds = services.settings.program.measurements or (
            min(most, affordable_pairs(seconds, fewest))
            if over_tasks
            else affordable_pairs(seconds)
        )
        if (limit := self.final.plan.leg.budget_seconds) is None:
            return rounds
        fitting = (limit - self.final.clock.now()) / (2 * seconds * _TIME_MARGIN)
        return max(2, min(rounds, int(fitting)))

    def _widened(self, planned: Sequence[Task]) -> Sequence[Task]:
        """Where only a sample was planned, what is left of the budget buys a narrower interval."""
        plan, whole = self.final.plan, self.final.services.problem.splits.test
        if plan.leg.budget_seconds is not None or not whole:
            return planned
        spent = self.final.spent("before test")

        def too_dear(count: int) -> bool:
            return plan.share(spent.plus(plan.test_cost(self.view, self.winner, count))) > 1

        more = bisect(range(len(planned) + 1, len(whole) + 1), False, key=too_dear)
        return sample(whole, len(planned) + more)
