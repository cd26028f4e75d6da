import pytest

from evolver.goals import inbox
from evolver.goals import targets as wishes
from evolver.goals.conditions import parse
from evolver.goals.metrics import ALWAYS
from tests.support import goals, world

GOAL = "as accurate, at half the tokens, and always quoting its source"


@pytest.mark.parametrize(
    ("goal", "targets", "unread"),
    [
        (GOAL, {"thrift": "tokens <= 0.5 * seed", "quoting": "quoting >= 1"}, []),
        ("as low an error as possible", {"accuracy": None}, []),
        ("a small error with a small formula", {"accuracy": None, "simplicity": None}, []),
        (
            "90% accuracy, under 1,500 tokens",
            {"accuracy": "score >= 0.9", "thrift": "tokens <= 1500"},
            [],
        ),
        (
            "30% fewer tokens; a single call",
            {"thrift": "tokens <= 0.7 * seed", "few_calls": "calls <= 1"},
            [],
        ),
        ("shorter answers and a polite tone", {"brevity": None}, ["a polite tone"]),
        ("wall time below 2.5", {"low_wall_time": "wall_time <= 2.5"}, []),
    ],
)
def test_a_goals_words_become_targets(goal, targets, unread):
    wanted, left = wishes.read(goal, [*ALWAYS, "wall_time"], bounded=True)
    found = {name: wish.target for name, wish in wanted.items()}
    assert (found, left) == ({"accuracy": "score >= seed", **targets}, unread)


def test_a_score_that_is_minimized_is_asked_for_as_the_search_sees_it():
    wanted, _ = wishes.read("a score under 2.5, in 3 calls", ALWAYS, bounded=False, minimize=True)
    assert [wish.target for wish in wanted.values()] == ["score >= -2.5", "calls <= 3"]


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("tokens<=50", True),
        ("tokens < 5e1", False),
        ("tokens == 0.5 * seed", True),
        ("tokens > seed - 50", False),
        ("tokens >= -1", True),
        ("calls != 1", False),  # it was not measured
    ],
)
def test_conditions(text, holds):
    assert parse(text).holds({"tokens": 50}, {"tokens": 100}) is holds


def test_offline_rules_plan_and_implement_with_no_architect_model(endpoint):
    server = endpoint(world.respond)
    settings = {"architect_model": "offline", "goal_generations": 1, "generations": 2}
    goals.evolve(server.url, goal=GOAL, selector="pareto", **settings)

    first, second = inbox.objectives(world.history())
    assert {call.model for call in server.calls} == {"worker"}
    assert first["weights"] == {"accuracy": 1, "thrift": 0.5, "quoting": 0.5}
    assert second["weights"] == first["weights"] | {"thrift": 1}  # the target that is missed
