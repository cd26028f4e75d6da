"""How the search sizes itself from the budget and from committed cost."""

import math
from dataclasses import replace

import pytest

from archive.events import Leg, Proposal
from archive.usage import Usage
from evolver.components.racing.course import common_size
from evolver.engine.plan import Plan
from evolver.engine.timeline import Timeline
from evolver.engine.view import RunView
from evolver.tasks.task import Splits, Task
from evolver.trials.objective import GradedScore

WRITING = Usage(1, 4000, 1600, 0.06)
CAP = 16_000


def plan(held_out=0, **limits):
    """The architect costs $5 and $25 for a million tokens."""
    tasks = tuple(Task(task_id=str(n), query=str(n)) for n in range(held_out))
    return Plan(
        leg=Leg(number=0, first_proposal=0, **limits),
        splits=Splits((), tasks, tasks),
        population_size=1,
        trial_headroom=Usage(),
        architect_headroom=Usage(0, 20_000, CAP, 0.5),
        architect_prompt=Usage(0, 20_000, 0, 0.1),
    )


def view(children, wins=0):
    """Each proposal has cost ten cents."""
    made = tuple(
        Proposal(number=n, generation=n, fate="accepted", sha=str(n), champion=str(min(n, wins)))
        for n in range(children + 1)
    )
    empty = RunView(seed="0", champion="0", objective=GradedScore(), temperature=0)
    return replace(empty, proposals=made, writing=WRITING, spent=Usage(usd=0.1 * children))


@pytest.mark.parametrize(
    ("limits", "wins", "least", "most"),
    [
        ({"budget_usd": 4}, 2, 1, 1),
        ({"generations": 40}, 2, 1, 1),
        ({"budget_usd": 15}, 2, 4, 12),
        ({"generations": 400}, 2, 24, 36),
        ({"generations": 400}, 20, 1, 1),
        ({"generations": 400, "budget_usd": 4}, 2, 1, 1),
        ({"budget_seconds": 60}, 20, 36, math.inf),
    ],
)
def test_a_run_goes_wide_if_it_is_timed_or_long_and_seldom_wins(limits, wins, least, most):
    assert least <= plan(**limits).depth(view(20, wins)) <= most


def test_a_proposal_starts_from_the_oldest_view_whose_depth_reaches_it():
    timeline = Timeline(36)
    for number, depth in enumerate([1, 1, 3, 1]):
        timeline.publish(number, (number, depth))
    bases = [timeline.base(number, lambda view: view[1]) for number in range(1, 7)]
    assert [base and base[0] for base in bases] == [0, 1, 2, 2, 2, None]


@pytest.mark.parametrize(
    ("limits", "writing", "trial_usd", "size"),
    [
        ({}, WRITING, 0.0004, 400),
        ({}, WRITING, 0.006, 160),
        ({"budget_usd": 12}, WRITING, 0.006, 100),
        ({"budget_usd": 1}, WRITING, 0.006, 48),
        ({}, Usage(), 0.0004, 48),
    ],
)
def test_a_race_is_sized_by_the_cost_ratio_and_the_budget(limits, writing, trial_usd, size):
    allowance = replace(plan(**limits).allowance(view(2), 3), writing=writing)
    assert common_size(allowance, Usage(1, 500, 100, trial_usd)) == pytest.approx(size, abs=1)


def test_the_architects_cap_shrinks_to_what_is_left_but_not_near_its_usual_reply():
    small = plan(budget_usd=1.5)
    started = [n for n in range(1, 16) if not small.limit_reached(view(n), n + 1)]
    caps = [small.allowance(view(n), n + 1).reply_tokens or CAP for n in started]
    assert started == list(range(1, 14))
    assert caps[:9] == [CAP] * 9
    assert caps == sorted(caps, reverse=True)
    assert caps[-1] == 2.5 * WRITING.completion_tokens


def test_the_prompt_gives_way_after_the_cap_and_keeps_half_its_size():
    def last_prompt(budget):
        return plan(budget_usd=budget).allowance(view(13), 14).prompt_bytes

    usual = 4 * WRITING.prompt_tokens
    assert last_prompt(1.6) is None
    assert usual > last_prompt(1.48) > last_prompt(1.46) > last_prompt(1.44)
    assert last_prompt(1.44) == last_prompt(1.4) == pytest.approx(usual / 2, rel=0.05)
    assert not plan(budget_usd=1.44).limit_reached(view(13), 14)
    assert plan(budget_usd=1.4).limit_reached(view(13), 14) == "budget_usd"


def test_a_larger_budget_keeps_more_of_the_cap():
    assert plan(budget_usd=4).allowance(view(37), 38).reply_tokens == pytest.approx(12_800, abs=2)
    assert plan(budget_usd=12).allowance(view(116), 117).reply_tokens == CAP


def test_dear_validation_takes_a_sample_and_leaves_the_test_whole():
    assert plan(60, budget_usd=12).fit_final(Usage(usd=0.0004)) == (60, 60)
    assert plan(60, budget_usd=12).fit_final(Usage(usd=0.006)) == (26, 60)
