"""After the search: pick the winner on validation, then open the sealed test."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from archive.events import Finished, Standing
from archive.journal import Journal
from archive.trials import Trial
from evolver.engine.clock import Clock
from evolver.engine.final_trials import FinalTrials, sample
from evolver.engine.plan import Plan, shrink
from evolver.engine.progress import Phase
from evolver.engine.scoring import summarize
from evolver.engine.sealed import SealedTest
from evolver.engine.services import Services
from evolver.engine.validation import Finalist, Validation, pick
from evolver.engine.view import RunView
from evolver.tasks.task import Task
from evolver.trials.objective import Concludes, GradedScore

NONE_FEASIBLE = "no candidate meets the requirements, so there is no winner and the seed stays"


@dataclass(frozen=True)
class FinalEvaluation:
    services: Services
    plan: Plan
    clock: Clock
    view: RunView
    enter: Callable[[Phase], None]
    banned: Callable[[], frozenset[str]] | None = None  # by now; a ban may follow the last commit

    @property
    def final(self) -> FinalTrials:
        return FinalTrials(self.services, self.plan, self.clock)

    async def run(self, stop_reason: str) -> Finished:
        view, problem = self.view, self.services.problem
        validation_tasks, test_tasks = self._tasks()
        if validation_tasks:
            self.enter("validation")
        finalists = await Validation(self.final, view).run(validation_tasks)
        chosen = self._choose(finalists)
        by_sha = {finalist.standing.sha: finalist for finalist in finalists}
        best = by_sha[chosen].standing if chosen in by_sha else view.standings[chosen]
        winner = chosen if best.feasible else view.seed
        seed_trials, best_trials = (
            by_sha[sha].trials if chosen in by_sha else self._on_train(sha)
            for sha in (view.seed, winner)
        )
        # A goal's objective, and the search's estimate, are not scores to report.
        if view.objective.version or winner != chosen or best.measured is None:
            graded = GradedScore(problem.bounded, metric=problem.metric)
            own = summarize(winner, [await graded.mark(trial) for trial in best_trials])
        else:
            own = best
        scores = {sha: finalist.standing.score for sha, finalist in by_sha.items()}
        measured = float if view.objective.version else problem.measured
        finished = Finished(
            leg=self.plan.leg.number,
            best=winner,
            best_accuracy=None if own.measured is None else problem.measured(own.measured),
            best_fitness=own.fitness,
            measured_on="validation" if chosen in by_sha else "train",
            stop_reason=stop_reason,
            validation={sha: measured(s) for sha, s in scores.items() if s is not None},
            seed_stays=self._why_the_seed_stays() if winner == view.seed else "",
        )
        if reason := self._why_no_test(best, test_tasks):
            finished = replace(finished, no_verdict=reason)
        else:
            self.enter("test")
            if tested := await SealedTest(self.final, view, winner).run(test_tasks):
                holdout, seed_trials, best_trials = tested
                finished = replace(
                    finished,
                    best_accuracy=holdout.best_accuracy,
                    best_fitness=fmean(trial.metrics["fitness"] for trial in best_trials),
                    measured_on="test",
                    holdout=holdout,
                )
            else:
                reason = "the budget ran out before the test was complete"
                finished = replace(finished, no_verdict=reason)
        if isinstance(view.objective, Concludes):
            conclusion = await view.objective.conclude(seed_trials, best_trials)
            self.services.journal.set_decision(conclusion_name(finished), conclusion)
        return finished

    def _tasks(self) -> tuple[list[Task], list[Task]]:
        """For validation and for the test. With none sealed, a noisy score is measured afresh."""
        final, plan, services = self.final, self.plan, self.services
        counts = plan.final_tasks(self.view)
        if (limit := plan.leg.budget_seconds) is not None:
            left = limit - final.decide("start", self.clock.now)
            needed = plan.final_seconds(self.view, *counts)
            counts = shrink(*counts, left / needed if needed else 1.0)
        splits = services.problem.splits
        test = sample(splits.test, counts[1])
        if not test and services.trials.noise.found:
            test = [services.problem.train_tasks[task] for task in self.view.marks[self.view.seed]]
        return sample(splits.validation, counts[0]), test

    def _choose(self, finalists: Sequence[Finalist]) -> str:
        """In one transaction with reading the bans, so that a later one can be refused."""

        def choose() -> str:
            view, banned = self.view, self.banned() if self.banned else self.view.banned
            if allowed := [f for f in finalists if f.standing.sha not in banned]:
                return pick(allowed).standing.sha
            former = (proposal.champion for proposal in reversed(view.proposals))
            return next((sha for sha in former if sha not in banned), view.seed)

        with self.services.journal.database.transaction():
            return self.final.decide("winner", choose)

    def _on_train(self, sha: str) -> list[Trial]:
        services = self.services
        keys = (services.trials.key(sha, task) for task in self.view.marks.get(sha, {}))
        return [trial for key in keys if (trial := services.journal.trials.get(key))]

    def _why_the_seed_stays(self) -> str:
        view = self.view
        if len(view.proposals) == 1:
            return "no child was proposed"
        children = (standing for sha, standing in view.standings.items() if sha != view.seed)
        if all(child.score is None for child in children):
            return "no child was ever scored"
        return "no candidate beat the seed"

    def _why_no_test(self, best: Standing, tasks: Sequence[Task]) -> str | None:
        services = self.services
        if not best.feasible:
            return NONE_FEASIBLE
        if all(standing.score is None for standing in self.view.standings.values()):
            return "no candidate got a score"
        if tasks:
            return None
        if services.problem.may_vary and len(services.problem.splits.all) == 1:
            return "the evaluator has no instances to seal for a test"
        if services.settings.tasks.test_share == 0:
            return "--test-share is 0, so no task was sealed for a test"
        return "there are too few tasks for a test split"


def conclusion_name(finished: Finished) -> str:
    """The decision that holds what an objective that `Concludes` said."""
    return f"final/{finished.leg}/conclusion"


def picked_winner(journal: Journal, leg: int) -> str | None:
    """Known from the end of validation on."""
    return next(iter(journal.decision(f"final/{leg}/winner") or ()), None)
