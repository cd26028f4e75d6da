"""Which train tasks are run: the common set, those of one race, and unseen ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from archive.usage import Usage, total
from evolver.architect.likeness import traits
from evolver.engine.interfaces import Slot
from evolver.engine.plan import Allowance
from evolver.settings.run import TASKS_PER_EVAL
from evolver.tasks.task import Task
from evolver.trials.objective import Mark, mark_repeats

_TO_SEE_THE_COST = 4  # trials, before it is known whether the budget allows more
_FEWEST_COMMON = 16  # where the budget has no room for the usual number
_MOST_COMMON = 400  # a score is then good to 2.5 points, and more tasks sharpen it slowly
_CHILDREN_A_RACE = 16  # a whole race may cost as much as writing so many; most end far sooner
_BUDGET_A_RACE = 0.05  # of the budget, so that it has room for a good many promotions
_FAILURES_A_RACE = 16  # at least, so that a child has something to mend
_LEAST_STEP = 16  # unseen tasks that are run at once
_RECURS = 3  # among the tasks shown, for a trait to be what they have in common
_STANDS_OUT = 1.5  # times as common among them as among all, which leaves out words like "what"


async def score_seed(slot: Slot, sha: str, size: int | None) -> list[Task]:
    """Run the seed on the common tasks, which every later champion runs too, and return them."""
    train = _shuffled(slot)
    await slot.measure(sha, train[: min(size or _TO_SEE_THE_COST, _TO_SEE_THE_COST)])
    least = min(size or TASKS_PER_EVAL, len(train))
    if not slot.affords(sha, least - _TO_SEE_THE_COST):
        size = min(least, _FEWEST_COMMON)
    elif size is None:
        await slot.measure(sha, train[:least])
        trials = [trial for found in slot.measured.values() for trial in found]
        trial = total(trial.cost for trial in trials).times(1 / len(trials))
        size = common_size(slot.allowance, trial)
    await slot.measure(sha, train[:size])
    return train[:size]


def common_size(allowance: Allowance, trial: Usage) -> int:
    """The dearer a child is to write, the more tasks it deserves to be judged on."""
    by_ratio = _CHILDREN_A_RACE * allowance.trials_a_child(trial)
    by_budget = _BUDGET_A_RACE / max(allowance.share(trial), 1e-12)
    return max(TASKS_PER_EVAL, int(min(by_ratio, by_budget, _MOST_COMMON)))


def for_race(slot: Slot) -> list[Task]:
    """The common tasks, those that the child's author saw, and enough that the rival fails.

    Against a rival that fails none, all that it has run: a child can then only prove its equal.
    """
    known = slot.view.marks.get(slot.rival, {})
    chosen = {*slot.view.common, *shown(slot)}
    failed = {task for task, mark in known.items() if mark.falls_short(slot.problem.bounded)}
    wanted = max(0, _FAILURES_A_RACE - len(failed & chosen))
    chosen.update(sorted(failed - chosen)[:wanted] if failed else known)
    tasks = [slot.problem.train_tasks[task] for task in sorted(chosen)]
    slot.rng("race").shuffle(tasks)
    return tasks or _shuffled(slot)[:TASKS_PER_EVAL]


def shown(slot: Slot) -> Collection[str]:
    return slot.draft.shown if slot.draft else ()


def alike(tasks: Sequence[Task], seen: Collection[str]) -> list[bool]:
    """For each task, whether it has a trait that marks out those that were shown."""
    if not seen:
        return [False] * len(tasks)
    own = [traits(task) for task in tasks]
    in_all = Counter(trait for found in own for trait in found)
    in_seen = Counter(
        trait
        for task, found in zip(tasks, own, strict=True)
        if task.digest in seen
        for trait in found
    )
    marking = {
        trait
        for trait, count in in_seen.items()
        if count >= _RECURS and count / len(seen) >= _STANDS_OUT * in_all[trait] / len(tasks)
    }
    return [bool(marking & found) for found in own]


async def find_failures(slot: Slot, sha: str, wanted: int, step: int) -> None:
    """While `sha` has few known failures, run it on unseen tasks: one step, or until it has one."""
    if not slot.problem.bounded:
        return
    marks = dict(slot.view.marks.get(sha, {}))
    for (who, task), trials in slot.measured.items():
        if who == sha:
            marks[task] = await mark_repeats(slot.view.objective, trials)
    failures = _failures(marks.values())
    if failures >= wanted:
        return
    unseen = [task for task in _shuffled(slot) if task.digest not in marks]
    step = max(_LEAST_STEP, step // 2)
    for start in range(0, len(unseen), step):
        batch = unseen[start : start + step]
        if not slot.affords(sha, len(batch)):
            return
        failures += _failures(await slot.measure(sha, batch))
        if failures:
            return


def _failures(marks: Iterable[Mark]) -> int:
    return sum(mark.falls_short(bounded=True) for mark in marks)


def _shuffled(slot: Slot) -> list[Task]:
    train = list(slot.problem.train_tasks.values())
    slot.shared_rng("common").shuffle(train)
    return train
