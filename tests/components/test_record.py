"""What the racing evaluator makes of a line's past."""

import random

from archive.events import Proposal, Standing
from evolver.components.racing.course import alike
from evolver.components.racing.record import Record
from evolver.engine.view import RunView
from evolver.tasks.task import Task
from evolver.trials.objective import GradedScore, Mark

TASKS = [str(number) for number in range(90)]
HARD, BORDERLINE, EASY = TASKS[:30], TASKS[30:60], TASKS[60:]


def marks(passed):
    return {task: Mark("", float(task in passed), 0, 0) for task in TASKS}


def record(results, like=()):
    """The first of `results` is the champion's, and the others are its children's."""
    standings = [
        Standing(sha=str(n), score=0.5, tasks=90, rival="0" if n else None, won=not n)
        for n in range(len(results))
    ]
    view = RunView(
        seed="0",
        champion="0",
        objective=GradedScore(),
        temperature=0,
        proposals=tuple(
            Proposal(number=n, generation=n, fate="accepted", sha=own.sha, standings=(own,))
            for n, own in enumerate(standings)
        ),
        standings={own.sha: own for own in standings},
        marks={str(n): marks(passed) for n, passed in enumerate(results)},
    )
    return Record(view, "0", view.marks["0"], TASKS, [task in like for task in TASKS])


CHAMPION = [*EASY, *BORDERLINE[:15]]
NOISY = [CHAMPION, *([*EASY, *random.Random(n).sample(BORDERLINE, 15)] for n in range(6))]


def test_a_task_that_all_relatives_failed_counts_for_more_than_one_that_comes_and_goes():
    hard, lucky = (marks([*CHAMPION, *tasks[-5:]]) for tasks in (HARD, BORDERLINE))
    assert record(NOISY).outlook(hard).pays
    assert record(NOISY).outlook(hard).gain > 2 * record(NOISY).outlook(lucky).gain


def test_the_same_result_counts_for_more_in_a_line_whose_results_are_steady():
    child = marks([*CHAMPION, *BORDERLINE[-2:]])
    assert record([CHAMPION] * 7).outlook(child).gain > 2 * record(NOISY).outlook(child).gain


def test_a_wreck_among_the_relatives_is_not_taken_for_the_champion():
    assert record([CHAMPION, [], []]).chances[-1] > 0.8


def test_failing_on_the_tasks_most_like_those_shown_leaves_least_hope():
    tried = {task: mark for task, mark in marks(CHAMPION).items() if task in HARD[:12]}
    aimed, elsewhere = (record(NOISY, like).outlook(tried) for like in (HARD[:12], HARD[12:24]))
    assert aimed.upside < elsewhere.upside


def test_tasks_are_alike_by_what_marks_out_those_shown():
    things = ["date"] * 5 + ["colour"] * 7
    tasks = [Task(task_id=str(n), query=f"Which {thing}? {n}") for n, thing in enumerate(things)]
    assert alike(tasks, {task.digest for task in tasks[:3]}) == [True] * 5 + [False] * 7
