from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolver.errors import BadInput
from evolver.settings.tasks import TaskSettings
from evolver.tasks.reader import tasks_from_records
from evolver.tasks.splits import split


def make(count, fields=lambda n: {}):
    return tasks_from_records([{"question": f"q{n}"} | fields(n) for n in range(count)]).tasks


def sides(tasks, **settings):
    splits = split(tasks, TaskSettings(**settings))
    return [splits.train, splits.validation, splits.test]


def test_each_category_is_split_70_15_15():
    tasks = make(200, lambda n: {"category": "rare" if n < 40 else "common"})
    assert [Counter(task.category for task in side) for side in sides(tasks)] == [
        {"rare": 28, "common": 112},
        {"rare": 6, "common": 24},
        {"rare": 6, "common": 24},
    ]


def test_many_tiny_categories_still_fill_every_split():
    assert list(map(len, sides(make(100, lambda n: {"category": n})))) == [70, 15, 15]


def test_the_split_follows_its_seed_and_not_the_order():
    tasks = make(60)
    assert set(sides(tasks)[2]) == set(sides(tasks[::-1])[2]) != set(sides(tasks, split_seed=1)[2])


@pytest.mark.parametrize("tasks", [make(1), make(10), make(200, lambda n: {"context_id": n % 5})])
def test_too_few_groups_give_no_test(tasks):
    assert sides(tasks) == [tasks, (), ()]


def test_shares_can_be_set():
    assert list(map(len, sides(make(100), validation_share=0.5, test_share=0))) == [50, 50, 0]
    with pytest.raises(BadInput, match="no tasks to train on"):
        TaskSettings(validation_share=0.5, test_share=0.5)


@pytest.mark.parametrize("shared", [{"context": ""}, {"context": "Manual"}, {"context_id": "all"}])
def test_what_every_task_shares_groups_nothing(shared):
    assert {task.group for task in make(40, lambda n: shared)} == {""}


def test_a_context_groups_unless_most_tasks_share_it():
    tasks = make(10, lambda n: {"context": "common" if n < 6 else f"own {n // 2}"})
    assert sorted(Counter(task.group for task in tasks).values()) == [2, 2, 6]
    assert tasks[0].group == ""


def test_chats_about_one_document_form_a_group_without_an_id():
    def fields(n):
        opening = f"Document {n // 3}. " * 500 + f"\nQuestion {n % 3 == 2}?"
        turns = [("user", opening), ("assistant", "Yes"), ("user", "And?")][
            : 3 if n % 3 == 1 else 1
        ]
        return {"question": None, "messages": [{"role": r, "content": c} for r, c in turns]}

    groups = [task.group for task in make(9, fields)]
    assert groups == [groups[0]] * 3 + [groups[3]] * 3 + [groups[6]] * 3
    assert len(set(groups)) == 3


@given(st.randoms(use_true_random=True), st.integers(1, 90), st.integers())
def test_every_task_lands_once_and_nothing_straddles(rng, count, seed):
    def fields(_):
        group = rng.choice([None, rng.randrange(60)])
        return {"question": rng.randrange(200), "context_id": group, "category": rng.randrange(3)}

    tasks = make(count, fields)
    dealt = sides(tasks, split_seed=seed)
    assert Counter(task for side in dealt for task in side) == Counter(tasks)
    for part in ("query", "group"):
        seen = [{getattr(task, part) for task in side} - {""} for side in dealt]
        assert sum(map(len, seen)) == len(set().union(*seen))
