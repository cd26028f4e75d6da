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
    assert [Counter(task.category for task in side) for side in sides(tasks, test_share=0.15)] == [
        {"rare": 28, "common": 112},
        {"rare": 6, "common": 24},
        {"rare": 6, "common": 24},
    ]


def test_many_tiny_categories_still_fill_every_split():
    assert list(map(len, sides(make(300, lambda n: {"category": n})))) == [210, 45, 45]


@pytest.mark.parametrize(
    "sizes",
    [(15, 0, 0), (8, 0, 8), (15, 0, 15), (30, 0, 20), (60, 0, 40), (125, 30, 45), (280, 60, 60)],
)
def test_the_default_split_goes_by_size(sizes):
    assert tuple(map(len, sides(make(sum(sizes))))) == sizes


def test_size_is_counted_in_groups():
    tasks = make(400, lambda n: {"context_id": n % 20})
    assert list(map(len, sides(tasks))) == [200, 0, 200]


@pytest.mark.parametrize("seed", range(10))
def test_a_rare_label_gets_its_share_of_the_test(seed):
    tasks = make(100, lambda n: {"answer": "spam" if n < 10 else "ham", "category": n % 7})
    assert Counter(task.label for task in sides(tasks, split_seed=seed)[2]) == {
        "spam": 4,
        "ham": 36,
    }


@pytest.mark.parametrize(
    ("settings", "validation", "test"),
    [
        (
            {"test_share": 0.3},
            [13, 15, 16, 27, 33, 38],
            [6, 7, 11, 12, 17, 19, 21, 28, 30, 32, 37, 39],
        ),
        ({"validation_share": 0}, [], [6, 7, 13, 27, 33, 38]),
        (
            {"validation_share": 0.15, "test_share": 0.15, "split_seed": 7},
            [13, 14, 19, 21, 30, 32],
            [0, 1, 16, 18, 20, 25],
        ),
    ],
)
def test_shares_deal_the_tasks_that_release_a1a47b6_dealt(settings, validation, test):
    tasks = make(
        40, lambda n: {"answer": n % 2, "category": n % 3, "context_id": n // 2 if n < 10 else None}
    )
    held_out = [[int(task.task_id) for task in side] for side in sides(tasks, **settings)[1:]]
    assert held_out == [validation, test]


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
