import json

import pytest

from evolver.grading.matching import MATCHERS
from evolver.tasks.task import Task

PAYMENT = {"payer": "Ann", "payee": "Bob", "total": 3}
ORDER = {"to": {"city": "Oslo"}, "items": [{"name": "pen", "n": 2}, {"name": "ink", "n": 1}]}


def grade(gold, reply):
    task = Task(task_id="t", query="Extract it.", answers=(json.dumps(gold),))
    return MATCHERS["json"].grade_now(reply if isinstance(reply, str) else json.dumps(reply), task)


@pytest.mark.parametrize(
    ("gold", "reply", "score"),
    [
        (PAYMENT, {"total": "3.0", "Payee": "bob", "payer": "Ann", "why": "It says so."}, 1),
        (PAYMENT, "Here:\n```json\n{'payer': 'Ann', 'payee': 'Bob', 'total': 3,}\n```", 1),
        (PAYMENT, {"answer": PAYMENT}, 1),
        (PAYMENT, f'A draft: {{"payer": "Bob"}}. Mended: {json.dumps(PAYMENT)}', 1),
        (PAYMENT, {"payer": "Bob", "payee": "Ann", "total": 3}, 1 / 3),
        (PAYMENT, {**PAYMENT, "total": -3}, 2 / 3),
        (PAYMENT, {**PAYMENT, "payer": ["Ann", "Bob"]}, 2 / 3),
        (PAYMENT, "Ann paid Bob 3", 0),
        (ORDER, {**ORDER, "items": ORDER["items"][::-1]}, 1),
        (ORDER, {**ORDER, "items": ORDER["items"][1:]}, 3 / 5),
        ({"tags": ["a", "b"]}, {"tags": ["b", "c", "a"]}, 2 / 3),
        ({"point": [1, 2]}, {"point": [2, 1]}, 0),
        ({"tip": None, "paid": False}, {"paid": "false"}, 1),
        ({"tip": None, "paid": True}, {"tip": 0, "paid": 1}, 0),
        ({"balance": "-3.50"}, {"balance": "-3.5"}, 1),
        ([{"a": 1}, {"a": 2}], [{"a": 2}, {"a": 1}], 1),
        ([{"a": 1}], {"a": 1}, 1),
    ],
)
def test_scores(gold, reply, score):
    assert grade(gold, reply).score == pytest.approx(score)


def test_the_feedback_names_the_wrong_fields():
    assert grade(PAYMENT, {"payer": "Bob", "total": 3}).feedback == (
        '2 of 3 fields are wrong: payer: expected "Ann", got "Bob";'
        ' payee: expected "Bob", but it is missing'
    )
