"""What every kind of problem does with its seed and its tasks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from evolver.errors import BadInput, SeedRejected
from evolver.grading.leaks import LeakCheck
from evolver.settings.groups import Settings
from evolver.tasks.reader import read_tasks
from evolver.tasks.registry import find_benchmark
from evolver.tasks.splits import split
from evolver.tasks.task import Splits, Task
from evolver.trials.problem import Inputs
from loaders.contract import Contract, TaskLimits

SEED_BYTES = 2_000_000  # the chain's own limit is lower, and says more


def task_limits(settings: Settings) -> TaskLimits:
    sandbox = settings.sandbox
    return TaskLimits(
        protocol_timeout=sandbox.protocol_timeout,
        sandbox_timeout=sandbox.sandbox_timeout,
        model_calls=sandbox.max_calls,
        memory_mb=sandbox.memory_mb,
        imports=sandbox.allow_import,
    )


def valid_seed(source: str, contract: Contract, name: str | None) -> str:
    checked = contract.validate(source)
    if checked.rejection:
        raise SeedRejected(f"{name or 'the seed'} was rejected: {checked.rejection}")
    return checked.source


def load_splits(settings: Settings, saved: Inputs | None) -> Splits:
    """A run goes on from its own copy of the tasks, but not if their source has since changed."""
    if saved is None:
        return split(read_tasks(settings.tasks).tasks, settings.tasks)
    source = settings.tasks.tasks
    if source and (find_benchmark(source) or Path(source).is_file()):
        change = _first_change(saved.splits.all, read_tasks(settings.tasks).tasks)
        if change:
            raise BadInput(f"{source} has changed since the run began: {change}")
    return saved.splits


def leak_flags(seed: str, train: Sequence[Task]) -> Callable[[str], list[str]]:
    """Compared with the seed and not the parent, so that descendants inherit the flag."""
    check = LeakCheck(train)

    def flags(source: str) -> list[str]:
        found = check.find(source, [seed])
        return [f"embeds {len(found)} train answers, such as {found[0]!r}"] if found else []

    return flags


def _first_change(before: Sequence[Task], after: Sequence[Task]) -> str | None:
    old, new = (Counter(task.digest for task in tasks) for tasks in (before, after))
    lost, gained = old - new, new - old
    gone = [task for task in before if task.digest in lost]
    added = [task for task in after if task.digest in gained]
    if not gone and not added:
        return None
    more = max(lost.total(), gained.total()) - 1
    others = f", and {more} more" if more else ""
    for task in gone:
        for successor in (other for other in added if other.task_id == task.task_id):
            parts = ("query", "context", "answers", "rubrics", "messages", "metadata")
            part = next(name for name in parts if getattr(task, name) != getattr(successor, name))
            return f"task {task.task_id!r} differs in its {part}{others}"
    task, fate = (gone[0], "removed") if gone else (added[0], "added")
    return f"task {task.task_id!r} was {fate}{others}"
