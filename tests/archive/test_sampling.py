import random
from collections import Counter

from archive import select


def draws(scores, visits=None, **options):
    rng = random.Random(0)
    return Counter(select(scores, visits or {}, rng, **options) for _ in range(1000))


def test_one_visit_does_not_outweigh_a_ten_point_lead():
    assert draws({"best": 0.6, "other": 0.5}, {"best": 1})["best"] > 900


def test_visits_shift_the_choice_between_equals():
    scores, visits = {"worn": 0.5, "fresh": 0.5}, {"worn": 9}
    assert draws(scores, visits)["fresh"] > 850
    assert 450 < draws(scores, visits, alpha=0)["fresh"] < 550


def test_tau_runs_from_greedy_to_uniform():
    scores = {"a": 0.1, "b": 0.2, "c": 0.3}
    assert draws(scores, tau=0) == {"c": 1000}
    assert min(draws(scores, tau=100).values()) > 280


def test_the_scale_of_scores_does_not_matter():
    assert draws({"a": -3e300, "b": -2e300, "c": -1e300}) == draws({"a": 0.1, "b": 0.2, "c": 0.3})


def test_a_candidate_without_a_score_is_a_last_resort():
    assert draws({"failed": None, "poor": -5.0}) == {"poor": 1000}
    assert draws({"failed": None}) == {"failed": 1000}
