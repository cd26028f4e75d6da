"""Train, validation and test."""

from __future__ import annotations

from collections.abc import Sequence

from archive.hashing import digest
from evolver.settings.tasks import TaskSettings
from evolver.tasks.groups import connected, same_input
from evolver.tasks.task import Splits, Task

MIN_TEST_GROUPS = 3  # a task that stands alone is a group of one


def split(tasks: Sequence[Task], settings: TaskSettings) -> Splits:
    """Deal whole groups, category by category, each to the split that is furthest behind.

    Only the tasks' content and `split_seed` decide. Each split keeps the order of `tasks`.
    """

    def shuffled(group: list[int]) -> tuple[str, str]:
        category, content = min((tasks[i].category, tasks[i].digest) for i in group)
        return digest(settings.split_seed, category), digest(settings.split_seed, content)

    held_out = (settings.validation_share, settings.test_share)
    shares = (1 - sum(held_out), *held_out)
    dealt: list[list[int]] = [[], [], []]
    test_groups = 0
    groups = connected([same_input(t), *([t.group] if t.group else [])] for t in tasks)
    for group in sorted(groups, key=shuffled):
        total = sum(map(len, dealt)) + len(group)
        side = max(range(3), key=lambda side: shares[side] * total - len(dealt[side]))
        dealt[side] += group
        test_groups += side == 2
    if not dealt[0] or (settings.test_share and test_groups < MIN_TEST_GROUPS):
        return Splits(tuple(tasks))
    return Splits(*(tuple(tasks[i] for i in sorted(side)) for side in dealt))
