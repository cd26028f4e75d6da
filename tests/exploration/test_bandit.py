"""Several architect models in one run."""

import random
from collections import Counter

import pytest

from archive.events import Note
from evolver.architect import bandit
from evolver.architect.bandit import Pull, draw
from evolver.engine.interfaces import Directive
from evolver.runs import registry
from tests.support.endpoint import completion
from tests.support.lines import TASKS, child, search, solved


def share_of_a(arm, rounds=200):
    """`arm(model, round)` gives the chance of a win, its gain, and the cost."""
    rng, pulls = random.Random(0), []
    for number in range(rounds):
        model = draw("ab", pulls[:-8], rng)  # the latest are still under way
        chance, gain, cost = arm(model, number)
        pulls.append(Pull(model, gain * (rng.random() < chance), cost))
    return sum(pull.model == "a" for pull in pulls[-100:]) / 100


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((0.4, 0.01, 1), (0.05, 0.01, 1)),
        ((0.3, 0.08, 1), (0.3, 0.01, 1)),
        ((0.2, 0.01, 1), (0.4, 0.01, 20)),
        ((0.6, 0.05, 3), (0.05, 0.01, 1)),
        ((0.2, 0.01, 0), (0.2, 0.01, 1)),
    ],
    ids=["more wins", "larger wins", "worse but far cheaper", "dearer but far better", "free"],
)
def test_most_proposals_go_to_the_most_gain_per_cost(a, b):
    assert share_of_a(lambda model, _: a if model == "a" else b) > 0.75


def test_it_changes_its_mind_when_the_other_model_starts_to_pay():
    def arm(model, number):
        return 0.4 * ((model == "a") == (number > 100)), 0.01, 1

    assert share_of_a(arm, 450) > 0.75


def models_used(endpoint, respond, proposals=24, **flags):
    server = endpoint(respond)
    flags = {"architect_model": "a,b", "price": ("a=1/1", "b=1/1"), **flags}
    run = search(server.url, proposals, **flags)
    assert [p.notes["model"] for p in run.view.proposals[1:]] == [c.model for c in server.calls]
    return Counter(call.model for call in server.calls)


def test_in_a_run_a_win_is_credited_to_the_model_that_wrote_it(endpoint):
    def respond(call):
        parent = solved(call.text.partition("## How it scores")[0])
        return child(TASKS[: len(parent) + (call.model == "b")])

    assert models_used(endpoint, respond, 11)["b"] >= 8


@pytest.mark.parametrize(
    ("price", "cheaper"), [(("a=1/1", "b=2000/2000"), "a"), (("b=2000/2000",), "b")]
)
def test_cost_is_in_dollars_where_all_are_priced_and_else_in_tokens(endpoint, price, cheaper):
    def respond(call):
        return completion(child(""), prompt_tokens=500 if call.model == "a" else 5)

    assert models_used(endpoint, respond, price=price)[cheaper] >= 16


def test_weights_fix_the_odds_whatever_a_model_costs(endpoint):
    flags = {"architect_weights": ["b=4"], "price": ("a=1/1", "b=2000/2000")}
    assert 15 <= models_used(endpoint, lambda call: child(""), **flags)["b"] < 24


def test_gains_under_an_earlier_objective_do_not_count(endpoint, monkeypatch):
    class NewObjective:
        def stop_reason(self, view):
            return None

        async def steer(self, slot):
            note = Note(topic="objective", name="1", data={"proposal": 3})
            return Directive(notes=(note,)) if slot.number == 3 else None

    counted = []
    monkeypatch.setitem(registry._KNOWN["controller"], "new", lambda settings: NewObjective())
    monkeypatch.setattr(bandit, "draw", lambda _, pulls, rng: counted.append(len(pulls)) or "a")
    models_used(endpoint, lambda call: child(""), 5, controller="new")
    assert counted[:5] == [0, 1, 2, 1, 2]
