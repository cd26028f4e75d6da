"""When the grader has changed: grade the stored answers again, before any is compared."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from archive.events import Regraded
from evolver.engine.components import Components
from evolver.engine.plan import Allowance, Plan
from evolver.engine.progress import Notice
from evolver.engine.services import Services
from evolver.engine.state import State
from evolver.engine.timeline import Timeline
from evolver.engine.view import RunView
from evolver.engine.workspace import Workspace
from evolver.errors import BudgetExhausted
from evolver.tasks.task import Task
from evolver.trials.noise import FEWEST_PAIRS


async def regrade(services: Services, components: Components, plan: Plan, state: State) -> None:
    """It adds trials and one event, and rewrites nothing."""
    before, problem = state.view, services.problem
    costs = bool(problem.grader.roles) or problem.runtime == "evaluator"
    shas = _still_matter(before, services.settings.search.elite_count) if costs else [*before.marks]
    what = "evaluator" if problem.runtime == "evaluator" else "grader"
    whose = f"the {len(shas)} candidates that still matter" if costs else "all candidates"
    services.observe(Notice(f"The {what} has changed, so the answers of {whose} are graded again."))

    services.gateway.ledger.hold_back(plan.test_cost(before, before.champion))
    state.forget_marks()
    number = len(before.proposals) - 1
    slot = Workspace(number, state.view, services, Timeline(1), Allowance(), components)
    tasks = {sha: [problem.train_tasks[task] for task in before.marks.get(sha, ())] for sha in shas}
    try:
        async with services.clock.until(plan.leg.budget_seconds):
            if problem.may_vary and services.settings.program.measurements != 1:
                await _allow_for_noise(slot, tasks[before.champion])
            await asyncio.gather(*(slot.measure(sha, tasks[sha]) for sha in shas))
    except TimeoutError:
        raise BudgetExhausted(
            f"--budget-seconds ran out before the new {what} had graded the stored answers: "
            "raise it"
        ) from None
    cost, standings = await state.regrade(slot)
    event = Regraded(
        leg=plan.leg.number,
        grader=problem.grader.name,
        grading=services.identity.grading,
        standings=tuple(standings),
        champion=state.view.champion,
        cost=cost,
    )
    with services.journal.database.transaction():
        position = services.journal.record(event, before.seconds)
        services.journal.add_step(position, vars(state.step()))
    services.observe(event)


async def _allow_for_noise(slot: Workspace, tasks: Sequence[Task]) -> None:
    """Where the new score varies, rank by several trials a task: the best single one is luck."""
    for repeat in (0, 1) if tasks and slot.noise is None else ():
        await slot.remeasure([slot.view.champion], tasks[0], repeat)
    if slot.noise is not None:
        most = slot.settings.program.measurements or FEWEST_PAIRS
        repeats = max(2, most // max(1, len(tasks)))
        slot.view = replace(slot.view, repeats=dict.fromkeys(slot.problem.train_tasks, repeats))


def _still_matter(view: RunView, elites: int) -> list[str]:
    """Those that may yet be a parent, a rival or a finalist."""
    best = [standing.sha for standing in view.ranked(view.population)[:elites]]
    return list(
        dict.fromkeys((view.champion, view.seed, *sorted(view.pinned), *view.survivors, *best))
    )
