"""What every kind of problem does with its seed and its tasks."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from evolver.errors import SeedRejected
from evolver.grading.leaks import LeakCheck
from evolver.settings.groups import Settings
from evolver.tasks.sources import read_splits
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


def valid_seed(
    source: str, contract: Contract, name: str | None, saved: Inputs | None = None
) -> str:
    """A stored seed has passed once. Today's chain might mend it into another candidate."""
    if saved and saved.stored:
        return saved.seed
    checked = contract.validate(source)
    if checked.rejection:
        raise SeedRejected(f"{name or 'the seed'} was rejected: {checked.rejection}")
    return checked.source


def load_splits(settings: Settings, saved: Inputs | None) -> Splits:
    return saved.splits if saved else read_splits(settings.tasks)


def leak_flags(seed: str, train: Sequence[Task]) -> Callable[[str], list[str]]:
    """Compared with the seed and not the parent, so that descendants inherit the flag."""
    check = LeakCheck(train)

    def flags(source: str) -> list[str]:
        found = check.find(source, [seed])
        return [f"embeds {len(found)} train answers, such as {found[0]!r}"] if found else []

    return flags
