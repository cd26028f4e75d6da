import random

import pytest

from evolver.trials.statistics import gain_interval, mean_interval


def paired(rng, groups, size, lead, tied):
    """Leads whose true mean is `lead`. With `tied`, the tasks of a group all go the same way."""

    def draw():
        return rng.choices([1, -1, 0], [0.15 + lead, 0.15, 0.7 - lead])[0]

    leads, names = [], []
    for group in range(groups):
        leads += [draw()] * size if tied else [draw() for _ in range(size)]
        names += [f"g{group}"] * size
    return leads, names


@pytest.mark.parametrize(
    ("groups", "size", "tied"), [(150, 1, False), (12, 1, False), (9, 5, False), (30, 5, True)]
)
@pytest.mark.parametrize("lead", [0.0, 0.2])
def test_the_interval_covers_the_true_gain(groups, size, tied, lead):
    rng = random.Random(0)
    found = [
        gain_interval(*paired(rng, groups, size, lead, tied), bounded=True) for _ in range(500)
    ]
    assert sum(i.low <= lead <= i.high for i in found) >= 0.93 * len(found)


def test_tasks_of_one_group_are_not_independent_evidence():
    leads = [1] * 20 + [0] * 60
    alone = gain_interval(leads, [""] * 80, bounded=True)
    grouped = gain_interval(leads, [f"g{n // 20}" for n in range(80)], bounded=True)
    assert (alone.verdict, grouped.verdict) == ("improved", "no_clear_gain")


def test_a_few_agreeing_pairs_prove_nothing():
    assert gain_interval([1, 1, 1], [""] * 3, bounded=True).verdict == "no_clear_gain"
    assert gain_interval([1] * 60, ["a", "b", "c"] * 20, bounded=True).verdict == "no_clear_gain"
    assert gain_interval([-1] * 12, [""] * 12, bounded=True).verdict == "worse"


def test_unbounded_scores_keep_their_scale():
    small = gain_interval([1.0, 2.0, 3.0, 2.5] * 4, [""] * 16, bounded=False)
    large = gain_interval([100.0, 200.0, 300.0, 250.0] * 4, [""] * 16, bounded=False)
    assert large == pytest.approx([100 * part for part in small])


def test_a_perfect_score_on_few_tasks_has_a_wide_interval():
    found = mean_interval([1.0] * 10, [""] * 10, bounded=True)
    assert (found.mean, found.high) == (1.0, 1.0)
    assert 0.6 < found.low < 0.75
