"""How validation and the test run their trials."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from archive.trials import Trial
from archive.usage import Usage
from evolver.engine.clock import Clock
from evolver.engine.plan import Plan
from evolver.engine.services import Services
from evolver.errors import BudgetExhausted
from evolver.tasks.task import Task
from evolver.trials.holdout import Rounds
from evolver.trials.noise import fresh_repeat

T = TypeVar("T")


@dataclass(frozen=True)
class FinalTrials:
    services: Services
    plan: Plan
    clock: Clock

    def decide(self, name: str, choose: Callable[[], T]) -> T:
        return self.services.journal.decide(self._name(name), choose)

    def spent(self, when: str) -> Usage:
        return Usage._make(self.decide(f"spent {when}", lambda: self.services.gateway.ledger.spent))

    async def measure(
        self,
        phase: str,
        deadline: float | None,
        shas: Sequence[str],
        tasks: Sequence[Task],
        rounds: int = 1,
    ) -> list[Rounds] | None:
        """Each candidate's trials. None if a cap ends the phase, now or on an earlier pass."""
        journal, name = self.services.journal, self._name(f"{phase} ended")
        if (ended := journal.decision(name)) == "cut":
            return None
        try:
            async with self.clock.until(None if ended else deadline):
                results = [await self._round(shas, tasks, number) for number in range(rounds)]
            journal.set_decision(name, "whole")
            return [[trials[sha] for trials in results] for sha in shas]
        except (BudgetExhausted, TimeoutError):
            journal.set_decision(name, "cut")
            return None
        finally:
            await self.services.trials.abandon()

    async def _round(
        self, shas: Sequence[str], tasks: Sequence[Task], number: int
    ) -> dict[str, list[Trial]]:
        """Task by task, in an order drawn anew for each, so that no passing fault takes a side."""
        runner, name = self.services.trials, self._name(f"round {number}")
        rng = random.Random(f"{self.services.settings.run.seed}/{name}")
        repeat = fresh_repeat(name) if runner.noise.found else 0
        distinct = list(dict.fromkeys(shas))
        order = [(sha, task) for task in tasks for sha in rng.sample(distinct, len(distinct))]
        running = [asyncio.ensure_future(runner.run(s, [t], repeat=repeat)) for s, t in order]
        try:
            trials = [trial for [trial] in await asyncio.gather(*running)]
        finally:
            for waiting in running:
                waiting.cancel()
        return {sha: [trial for trial in trials if trial.candidate == sha] for sha in distinct}

    def _name(self, name: str) -> str:
        return f"final/{self.plan.leg.number}/{name}"


def sample(tasks: Sequence[Task], count: int) -> list[Task]:
    """A fixed sample, spread over the groups; a larger one holds every smaller one."""
    order = list(range(len(tasks)))
    random.Random(len(tasks)).shuffle(order)
    return [tasks[index] for index in sorted(order[:count])]
