import math
import random
from collections import Counter
from itertools import product

import pytest

from benchmarks import verdict as benchmark
from evolver.trials.holdout import describe_power
from evolver.trials.measurements import luck, ratio_interval, shift_interval
from evolver.trials.statistics import gain_interval, mean_interval, metric_gain, provable_gain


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
        gain_interval(*paired(rng, groups, size, lead, tied), bounded=True) for _ in range(100)
    ]
    assert sum(i.low <= lead <= i.high for i in found) >= 0.94 * len(found)


def test_tasks_of_one_group_are_not_independent_evidence():
    leads = [1] * 20 + [0] * 60
    alone = gain_interval(leads, [""] * 80, bounded=True)
    grouped = gain_interval(leads, [f"g{n // 20}" for n in range(80)], bounded=True)
    assert (alone.verdict, grouped.verdict) == ("improved", "no_clear_gain")


def test_one_large_group_does_not_make_a_test_unwinnable():
    groups = ["large"] * 40 + [f"g{n // 4}" for n in range(92)]
    leads = [float(n % 4 == 0) for n in range(132)]
    assert gain_interval(leads, groups, bounded=True, among=groups).verdict == "improved"
    assert "132 tasks in 24 groups: it can prove a gain of 1" in describe_power(groups, groups)


def test_a_few_agreeing_pairs_prove_nothing():
    assert gain_interval([1, 1, 1], [""] * 3, bounded=True).verdict == "no_clear_gain"
    assert gain_interval([1] * 60, ["a", "b", "c"] * 20, bounded=True).verdict == "no_clear_gain"
    assert gain_interval([-1] * 12, [""] * 12, bounded=True).verdict == "worse"


def test_unbounded_scores_keep_their_scale():
    small = gain_interval([1.0, 2.0, 3.0, 2.5] * 4, [""] * 16, bounded=False)
    large = gain_interval([100.0, 200.0, 300.0, 250.0] * 4, [""] * 16, bounded=False)
    assert small.verdict == "improved"
    assert large == pytest.approx([100 * part for part in small])


def test_a_perfect_score_on_few_tasks_has_a_wide_interval():
    found = mean_interval([1.0] * 10, [""] * 10, bounded=True)
    assert (found.mean, found.high) == (1.0, 1.0)
    assert found.low == pytest.approx(0.025 ** (1 / 10), abs=0.005)  # Clopper and Pearson's


@pytest.mark.parametrize("broken", [0, 1, 2, 4, 9])
def test_on_right_and_wrong_the_verdict_is_the_exact_sign_test(broken):
    for mended in range(broken, 2 * broken + 8):
        changed = mended + broken
        chance = sum(math.comb(changed, k) for k in range(broken + 1)) / 2**changed
        leads = [1] * mended + [-1] * broken + [0] * 10
        found = gain_interval(leads, [""] * len(leads), bounded=True)
        assert (found.verdict == "improved") == (chance < 0.025)


@pytest.mark.parametrize("tasks", [8, 15, 45])
def test_small_gains_everywhere_may_hide_a_rare_heavy_loss(tasks):
    assert gain_interval([0.05] * tasks, [""] * tasks, bounded=True).verdict == "no_clear_gain"


def test_small_gains_on_many_tasks_are_proved():
    assert gain_interval([0.05] * 80, [""] * 80, bounded=True).verdict == "improved"


@pytest.mark.parametrize(
    ("world", "tasks"),
    [
        ("binary, all change", 15),
        ("lone tasks gain, groups of 4 lose", 8),
        ("skewed, +0.25 or -1", 20),
    ],
)
def test_no_true_gain_is_seldom_called_improved(world, tasks):
    assert benchmark.false_gains(benchmark.NO_GAIN[world], tasks, runs=120) <= 0.05


def test_a_speed_up_on_instances_of_all_sizes_is_proved_unless_one_loses_heavily():
    leads = [0.2 * size for size in range(1, 9)]
    assert gain_interval(leads, [""] * 8, bounded=False).verdict == "improved"
    assert gain_interval([*leads, -2.0], [""] * 9, bounded=False).verdict == "no_clear_gain"


def test_unbounded_scores_get_no_interval_from_too_few():
    few = gain_interval([3.0, 4.0, 5.0, 4.0, 3.0], [""] * 5, bounded=False)
    assert (few.mean, few.ends, few.verdict) == (3.8, (None, None), "no_clear_gain")
    assert not mean_interval([1.0, 2.0] * 10, ["a", "b"] * 10, bounded=False).known


@pytest.mark.parametrize(
    ("groups", "share", "said"),
    [
        ([""] * 20, 0.3, "can prove a gain of 30 points (6 tasks mended, none broken)"),
        ([""] * 5, None, "5 tasks, too few to prove any gain"),
        (list("abcd") * 10, None, "40 tasks in 4 groups, too few"),
        (list("abcdefghi") * 5, 24 / 45, "(24 tasks mended"),
    ],
)
def test_a_test_knows_how_large_a_gain_it_can_prove(groups, share, said):
    assert provable_gain(groups) == share
    assert said in describe_power(groups)


def test_under_a_set_metric_it_promises_no_points_of_accuracy():
    said = describe_power([""] * 20, metric="macro_f1")
    assert "gain in macro_f1, at least 6" in said and "points" not in said


def macro_f1(golds, given):
    hits = Counter(gold for gold, label in zip(golds, given, strict=True) if gold == label)
    labels = Counter(golds)
    return sum(2 * hits[c] / (n + given.count(c)) for c, n in labels.items()) / len(labels)


def test_a_metric_over_the_set_sees_a_gain_that_accuracy_cannot():
    golds, groups = ["no"] * 170 + ["yes"] * 30, [""] * 200
    lazy, careful = ["no"] * 200, ["yes"] * 25 + ["no"] * 145 + ["yes"] * 28 + ["no"] * 2
    found = metric_gain(macro_f1, golds, lazy, careful, groups)
    assert found.mean == pytest.approx(macro_f1(golds, careful) - macro_f1(golds, lazy))
    assert found.verdict == "improved"
    assert metric_gain(macro_f1, golds, careful, lazy, groups).verdict == "worse"
    leads = [(b == g) - (a == g) for g, a, b in zip(golds, lazy, careful, strict=True)]
    assert gain_interval(leads, groups, bounded=True).verdict == "no_clear_gain"


def test_luck_on_a_rare_label_is_no_gain():
    golds = ["no"] * 37 + ["yes"] * 3
    found = metric_gain(macro_f1, golds, ["no"] * 40, golds, [""] * 40)
    assert found.mean > 0.5 and found.verdict == "no_clear_gain"


def test_luck_is_the_share_of_coin_tosses_that_do_as_well():
    pairs = [(1, 4), (2, 2), (3, 9), (7, 5), (6, 8), (4, 10)]
    tosses = product(*((pair, pair[::-1]) for pair in pairs))
    chances = [luck(*zip(*tossed, strict=True)) for tossed in tosses]
    for chance in chances:
        assert sum(other <= chance for other in chances) / len(chances) == pytest.approx(chance)


def test_a_few_stalls_do_not_hide_a_speed_up():
    rng = random.Random(0)
    slow, fast = ([-time * rng.gauss(1, 0.03) for _ in range(30)] for time in (1.2, 1.0))
    fast[3], fast[17], slow[8] = -25.0, -9.0, -6.0
    ratio = ratio_interval(slow, fast)
    assert shift_interval(slow, fast).verdict == "improved"
    assert 1.15 < ratio.low < 1.2 < ratio.high < 1.25
    assert ratio_interval([-1.0, 2.0] * 5, [3.0] * 10) is None
    assert not shift_interval(slow[:5], fast[:5]).known
