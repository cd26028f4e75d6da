"""Train, validation and test."""

from __future__ import annotations

from collections.abc import Sequence

from archive.hashing import digest
from evolver.settings.tasks import USUAL_SHARE, TaskSettings
from evolver.tasks.groups import connected, same_input
from evolver.tasks.task import Splits, Task

# All in groups. A task that stands alone is a group of one.
MIN_TEST_GROUPS = 3
_TEST_FROM = 16  # half of fewer could prove next to nothing
_SMALL_TEST, _AMPLE_TEST = 15, 45
_VALIDATION_FROM = 200

_TASKS_PER_LABEL = 4  # on average; with fewer, the answers are no closed set


def default_shares(groups: int) -> tuple[float, float]:
    """Of validation and test. A small set spends all that it holds out on the verdict."""
    if groups < _TEST_FROM:
        return 0, 0
    test = min(groups // 2, max(_SMALL_TEST, round(0.4 * groups)), _AMPLE_TEST)
    return USUAL_SHARE if groups >= _VALIDATION_FROM else 0, max(test / groups, USUAL_SHARE)


def split(
    tasks: Sequence[Task],
    settings: TaskSettings,
    validation: Sequence[Task] = (),
    test: Sequence[Task] = (),
) -> Splits:
    """Deal whole groups, stratum by stratum, each to the split that is furthest behind.

    Only the tasks' content and `split_seed` decide. Each split keeps the order of `tasks`.
    A `validation` or `test` that is given stays as it is, and gets none of `tasks`.
    """
    groups = connected([same_input(t), *([t.group] if t.group else [])] for t in tasks)
    wanted = settings.shares or default_shares(len(groups))
    held_out = (0 if validation else wanted[0], 0 if test else wanted[1])
    shares = (1 - sum(held_out), *held_out)
    # Shares that the user gave must go on dealing the same tasks, so labels play no part there.
    labels = {task.label for task in tasks}
    by_label = not settings.shares and len(labels) * _TASKS_PER_LABEL <= len(tasks)

    def shuffled(group: list[int]) -> tuple[str, ...]:
        place = min(
            (task.label if by_label else "", task.category, task.digest)
            for task in (tasks[i] for i in group)
        )
        return tuple(digest(settings.split_seed, part) for part in place)

    dealt: list[list[int]] = [[], [], []]
    test_groups = 0
    for group in sorted(groups, key=shuffled):
        total = sum(map(len, dealt)) + len(group)
        side = max(range(3), key=lambda side: shares[side] * total - len(dealt[side]))
        dealt[side] += group
        test_groups += side == 2
    if not dealt[0] or (shares[2] and test_groups < MIN_TEST_GROUPS):
        return Splits(tuple(tasks), tuple(validation), tuple(test))
    sides = [tuple(tasks[i] for i in sorted(side)) for side in dealt]
    return Splits(sides[0], tuple(validation) or sides[1], tuple(test) or sides[2])
