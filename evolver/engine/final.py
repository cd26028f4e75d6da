"""After the search: pick the winner on validation, then open the sealed test."""

from __future__ import annotations

import asyncio
import random
from bisect import bisect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TypeVar

from archive.events import Finished, Holdout, Standing
from archive.trials import Trial
from archive.usage import Usage, total
from evolver.engine.clock import Clock
from evolver.engine.plan import CHALLENGERS, Plan, shrink
from evolver.engine.progress import Phase
from evolver.engine.scoring import summarize
from evolver.engine.services import Services
from evolver.engine.view import RunView
from evolver.errors import BudgetExhausted
from evolver.tasks.task import Task
from evolver.trials.objective import Concludes, GradedScore
from evolver.trials.statistics import Interval, gain_interval

T = TypeVar("T")

NONE_FEASIBLE = "no candidate meets the requirements, so there is no winner and the seed stays"

_MARGIN = 1.03  # on the measured cost of validation
_FEWEST_TO_CHOOSE_ON = 16
_VALIDATION_TIME = 0.6  # of what is left; the test needs the rest


@dataclass(frozen=True)
class FinalEvaluation:
    services: Services
    plan: Plan
    clock: Clock
    view: RunView
    enter: Callable[[Phase], None]

    async def run(self, stop_reason: str) -> Finished:
        view = self.view
        validation_tasks, test_tasks = self._tasks()
        if validation_tasks:
            self.enter("validation")
        validated = await self._validate(validation_tasks)
        allowed = [standing for standing in validated if standing.sha not in view.banned]
        best = max(allowed, key=lambda s: s.rank, default=view.standings[view.champion])
        winner = best.sha if best.feasible else view.seed
        trials = self._stored(winner, validation_tasks if allowed else None)
        if view.objective.version or winner != best.sha:  # its score is not the one to report
            graded = GradedScore(self.services.problem.bounded)
            own = summarize(winner, [await graded.mark(trial) for trial in trials])
        else:
            own = best
        finished = Finished(
            leg=self.plan.leg.number,
            best=winner,
            best_accuracy=own.score,
            best_fitness=own.fitness,
            measured_on="validation" if allowed else "train",
            stop_reason=stop_reason,
            validation={s.sha: s.score for s in validated if s.score is not None},
        )
        if not best.feasible:
            finished = replace(finished, no_verdict=NONE_FEASIBLE)
        elif not test_tasks:
            finished = replace(finished, no_verdict="there are too few tasks for a test split")
        else:
            self.enter("test")
            test_tasks = self._widened(test_tasks, winner)
            finished = await self._test(finished, test_tasks)
        tasks = {"test": test_tasks, "validation": validation_tasks}.get(finished.measured_on)
        await self._conclude(finished, tasks)
        return finished

    def _stored(self, sha: str, tasks: Sequence[Task] | None) -> list[Trial]:
        """Those of its trials on `tasks` that exist; by default, its committed ones on train."""
        digests = self.view.marks.get(sha, {}) if tasks is None else [t.digest for t in tasks]
        found = (
            self.services.journal.trials.get(self.services.trials.key(sha, d)) for d in digests
        )
        return [trial for trial in found if trial]

    async def _conclude(self, finished: Finished, tasks: Sequence[Task] | None) -> None:
        if isinstance(objective := self.view.objective, Concludes):
            seed, best = (self._stored(sha, tasks) for sha in (self.view.seed, finished.best))
            conclusion = await objective.conclude(seed, best)
            self.services.journal.set_decision(conclusion_name(finished), conclusion)

    def _tasks(self) -> tuple[list[Task], list[Task]]:
        counts = self.plan.final_tasks(self.view)
        if (limit := self.plan.leg.budget_seconds) is not None:
            left = limit - self._decide("start", self.clock.now)
            needed = self.plan.final_seconds(self.view, *counts)
            counts = shrink(*counts, left / needed if needed else 1.0)
        splits = self.services.problem.splits
        return _some(splits.validation, counts[0]), _some(splits.test, counts[1])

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

    def _affordable(self, finalists: Sequence[str], tasks: int) -> bool:
        view, plan = self.view, self.plan
        validation = total(view.trial_costs.get(sha, Usage()) for sha in finalists).times(tasks)
        test = max((plan.test_cost(view, sha) for sha in finalists), key=plan.share)
        spent = self._spent("before validation")
        return plan.share(total((spent, validation.times(_MARGIN), test))) <= 1

    async def _validate(self, tasks: Sequence[Task]) -> list[Standing]:
        """The champion comes first, so that it wins a tie."""
        challengers, seed = self._challengers(), self.view.seed
        while len(challengers) > 1 and not self._affordable([*challengers, seed], len(tasks)):
            challengers.pop()
        finalists = [*challengers, seed]
        if self.view.champion == seed:
            finalists.reverse()
        fitting = bisect(
            range(1, len(tasks) + 1), 0, key=lambda n: not self._affordable(finalists, n)
        )
        if not challengers or fitting < max(1, min(len(tasks), _FEWEST_TO_CHOOSE_ON)):
            return []
        tasks = _some(tasks, fitting)
        costs = (self.plan.test_cost(self.view, sha) for sha in finalists)
        self.services.gateway.ledger.hold_back(max(costs, key=self.plan.share))
        deadline = self.plan.leg.budget_seconds
        if deadline is not None:
            deadline -= (1 - _VALIDATION_TIME) * (deadline - self.clock.now())

        async def standing(sha: str) -> Standing:
            trials = await self.services.trials.run(sha, tasks)
            own = summarize(sha, [await self.view.objective.mark(trial) for trial in trials])
            return replace(own, feasible=own.feasible and self.view.standings[sha].feasible)

        return await self._unless_cut("validation", deadline, standing, finalists) or []

    def _widened(self, planned: list[Task], winner: str) -> list[Task]:
        """Where only a sample was planned, what is left of the budget buys a narrower interval."""
        plan, whole = self.plan, self.services.problem.splits.test
        if plan.leg.budget_seconds is not None:
            return planned
        spent = self._spent("before test")

        def too_dear(count: int) -> bool:
            return plan.share(spent.plus(plan.test_cost(self.view, winner, count))) > 1

        more = bisect(range(len(planned) + 1, len(whole) + 1), False, key=too_dear)
        return _some(whole, len(planned) + more)

    def _spent(self, when: str) -> Usage:
        return Usage._make(
            self._decide(f"spent {when}", lambda: self.services.gateway.ledger.spent)
        )

    async def _test(self, finished: Finished, tasks: Sequence[Task]) -> Finished:
        services, seed, best = self.services, self.view.seed, finished.best
        services.gateway.ledger.hold_back(Usage())
        uses = sum(
            bool(services.journal.decision(f"final/{leg}/test")) for leg in range(finished.leg)
        )
        self._decide("test", lambda: True)
        results = await self._unless_cut(
            "test",
            self.plan.leg.budget_seconds,
            lambda s: services.trials.run(s, tasks),
            [seed, best],
        )
        if results is None:
            return replace(finished, no_verdict="the budget ran out before the test was complete")
        before, after = self._scores(*results)
        gain = Interval(0.0, 0.0, 0.0)
        if best != seed:
            leads = [new - old for old, new in zip(before, after, strict=True)]
            groups = [task.group for task in tasks]
            gain = gain_interval(leads, groups, bounded=services.problem.bounded)
        holdout = Holdout(
            tasks=len(tasks),
            seed_accuracy=fmean(before),
            best_accuracy=fmean(after),
            gain=gain.mean,
            ci_low=gain.low,
            ci_high=gain.high,
            verdict=gain.verdict,
            uses=uses + 1,
        )
        fitness = fmean(trial.metrics["fitness"] for trial in results[1])
        return replace(
            finished,
            best_accuracy=holdout.best_accuracy,
            best_fitness=fitness,
            measured_on="test",
            holdout=holdout,
        )

    def _scores(self, *series: Sequence[Trial]) -> list[list[float]]:
        """On the user's own measure. Where it has no floor, a failure gets the worst score seen."""
        answered = [t.score for trials in series for t in trials if t.status == "answered"]
        floor = 0.0 if self.services.problem.bounded else min(answered, default=0.0)
        return [[t.score if t.status == "answered" else floor for t in ts] for ts in series]

    async def _unless_cut(
        self,
        phase: str,
        deadline: float | None,
        measure: Callable[[str], Awaitable[T]],
        shas: Sequence[str],
    ) -> list[T] | None:
        """None if a cap ends the phase, now or on an earlier pass."""
        journal, name = self.services.journal, f"final/{self.plan.leg.number}/{phase} ended"
        if (ended := journal.decision(name)) == "cut":
            return None
        running = [asyncio.ensure_future(measure(sha)) for sha in shas]
        try:
            async with self.clock.until(None if ended else deadline):
                results = await asyncio.gather(*running)
            journal.set_decision(name, "whole")
            return results
        except (BudgetExhausted, TimeoutError):
            journal.set_decision(name, "cut")
            return None
        finally:
            for task in running:
                task.cancel()
            await self.services.trials.abandon()

    def _decide(self, name: str, choose: Callable[[], T]) -> T:
        return self.services.journal.decide(f"final/{self.plan.leg.number}/{name}", choose)


def conclusion_name(finished: Finished) -> str:
    """The decision that holds what an objective that `Concludes` said."""
    return f"final/{finished.leg}/conclusion"


def _some(tasks: Sequence[Task], count: int) -> list[Task]:
    """A fixed sample, spread over the groups; a larger one holds every smaller one."""
    order = list(range(len(tasks)))
    random.Random(len(tasks)).shuffle(order)
    return [tasks[index] for index in sorted(order[:count])]
