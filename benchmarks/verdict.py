"""How often the verdict says `improved`, with no true gain and with one.

    python -m benchmarks.verdict [--runs 1000]

Results on test tasks are drawn at random from a fixed seed; the split and the interval are the real
ones.
"""

from __future__ import annotations

import argparse
import random
from functools import cache

from evolver.settings.tasks import TaskSettings
from evolver.tasks.splits import split
from evolver.tasks.task import Task
from evolver.trials.statistics import gain_interval

Group = tuple[float, int]  # the lead on each of its tasks, and how many there are
World = dict[Group, float]  # with the odds of each

SIZES = (8, 12, 15, 20, 45, 100, 200)
NO_GAIN: dict[str, World] = {
    "binary, 30% change": {(1, 1): 15, (-1, 1): 15, (0, 1): 70},
    "binary, all change": {(1, 1): 1, (-1, 1): 1},
    "groups of 4": {(1, 4): 1, (-1, 4): 1, (0, 4): 1},
    "lone tasks gain, groups of 4 lose": {(1, 1): 4, (-1, 4): 1},
    "skewed, +0.05 or -0.95": {(0.05, 1): 95, (-0.95, 1): 5},
    "skewed, +0.25 or -1": {(0.25, 1): 80, (-1, 1): 20},
    "skewed, +0.95 or -0.05": {(0.95, 1): 5, (-0.05, 1): 95},
}


def false_gains(world: World, tasks: int, runs: int) -> float:
    """With a test of so many tasks, and twice as many beside it."""
    rng = random.Random(tasks)

    def draw(count: int) -> list[Group]:
        groups: list[Group] = []
        while count > 0:
            groups += rng.choices(list(world), list(world.values()))
            count -= groups[-1][1]
        return groups

    return sum(_improved(draw(tasks), draw(2 * tasks)) for _ in range(runs)) / runs


def proved_gains(tasks: int, mended: float, runs: int) -> float:
    """For a winner that mends this share of a user's tasks and breaks none."""
    rng = random.Random(tasks)
    given = [Task(task_id=str(number), query=f"Question {number}?") for number in range(tasks)]
    test = split(given, TaskSettings()).test

    def draw() -> list[Group]:
        fixed = {task.task_id for task in rng.sample(given, round(mended * tasks))}
        return [(float(task.task_id in fixed), 1) for task in test]

    return sum(_improved(draw(), []) for _ in range(runs)) / runs


def _improved(test: list[Group], others: list[Group]) -> bool:
    return _improved_once(tuple(sorted(test)), tuple(sorted((0.0, size) for _, size in others)))


@cache
def _improved_once(test: tuple[Group, ...], others: tuple[Group, ...]) -> bool:
    leads = [lead for lead, size in test for _ in range(size)]
    names = [f"group {n}" for n, (_, size) in enumerate(test + others) for _ in range(size)]
    found = gain_interval(leads, names[: len(leads)], bounded=True, among=names)
    return found.verdict == "improved"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print(f"{'No true gain; test tasks:':36}", *(f"{size:6}" for size in SIZES))
    for name, world in NO_GAIN.items():
        print(f"{name:36}", *(f"{false_gains(world, size, runs):6.1%}" for size in SIZES))
    files = (30, 50, 100, 400)
    print(f"\n{'None broken; tasks in the file:':36}", *(f"{size:6}" for size in files))
    for mended in (0.5, 0.3, 0.15):
        shares = (f"{proved_gains(size, mended, runs):6.1%}" for size in files)
        print(f"{f'{mended:.0%} mended':36}", *shares)


if __name__ == "__main__":
    main()
