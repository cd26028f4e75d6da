"""The default search, rule by rule."""

import re

import pytest

from evolver.text.hunks import applied, hunks
from tests.support.rules import SEED, TOPICS, Rules, adding, search, train_tasks


def cases(prompt):
    failures = prompt.partition("## Success")[0]
    return list(dict.fromkeys(map(int, re.findall(r"case(\d+)x", failures))))


def mends_what_it_sees(parent, prompt):
    seen = cases(prompt)
    return [*parent, f"mend {seen[0] % TOPICS}" if seen else f"idle {prompt[-12:]}"]


def test_it_climbs_to_every_task_and_then_stops(endpoint):
    run = search(endpoint, mends_what_it_sees, 80, tasks=200)
    assert {f"mend {topic}" for topic in range(TOPICS)} == set(run.champion)
    assert (run.reason, len(run.view.proposals) - 1) == ("solved", 8)


def test_champions_are_scored_on_one_set_and_a_dropped_child_has_only_counts(endpoint):
    wreck = ["harm 0", "harm 1", "harm 2", "x", "y"]
    run = search(endpoint, adding(["mend 2"], wreck, ["mend 3"]), 3)
    seed, first, loser, last = map(run.standing, range(4))
    assert [s.measured for s in (seed, first, last)] == pytest.approx([0.2, 0.3, 0.4])
    assert (first.common, first.compared, first.missed) == (100, 100, 80)
    assert (first.fixed, first.broken, first.lead) == (10, 0, pytest.approx(0.1))
    assert (loser.won, loser.measured, loser.fixed) == (False, None, 0)
    assert loser.broken == loser.compared - loser.missed > 0


def test_a_child_equal_on_every_task_shows_no_loss_and_ran_on_all_that_it_was_shown(endpoint):
    run = search(
        endpoint, adding(["idle"], ["still"]), 2, kind=Rules(asks=True), tasks_per_eval=100
    )
    twin = run.standing(2)
    assert (twin.won, twin.fixed, twin.broken, twin.lead, twin.gain) == (False, 0, 0, 0, 0)
    assert len(cases(run.prompts[1])) <= twin.missed < 50


def test_one_mended_task_wins_where_results_are_steady(endpoint):
    run = search(endpoint, lambda parent, prompt: [*parent, f"learn {cases(prompt)[-1]}"], 1)
    assert (run.standing(1).won, run.standing(1).fixed) == (True, 1)


@pytest.mark.parametrize(("forgotten", "won"), [(1, True), (4, False)])
def test_a_gain_on_the_tasks_shown_must_outweigh_twice_the_loss_on_others(endpoint, forgotten, won):
    def by_heart(parent, prompt):
        learnt = [f"learn {case}" for case in cases(prompt)[:6]]
        return [*parent, *learnt, *(f"forget {TOPICS * n}" for n in range(forgotten))]

    child = search(endpoint, by_heart, 1).standing(1)
    assert (child.fixed, child.broken, child.won) == (6, forgotten, won)
    assert ("did not make up for its loss" in child.reason) != won


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (["idle", "mend 2", "harm 0"], ["mend 2"]),
        (["mend 2", "harm 1", "mend 3"], ["mend 2", "mend 3"]),
        (["mend 2", "mend 3"], ["mend 2", "mend 3"]),
        (["join 2", "join 2"], ["join 2", "join 2"]),  # neither does anything alone
        (["mend 2", "define", "use"], ["mend 2"]),
        (["mend 2", "a", "b", "c", "d"], ["mend 2", "a", "b", "c", "d"]),  # a rewrite
    ],
)
def test_a_child_is_cut_down_to_the_edits_that_mend(endpoint, written, kept):
    run = search(endpoint, adding(written), 1, tasks=50)
    assert run.champion == [*SEED, *kept]
    assert ("trimmed" in run.view.proposals[1].notes) == (kept != written)


def test_a_line_that_the_architect_lost_is_restored(endpoint):
    run = search(endpoint, lambda parent, prompt: [*parent[1:], "mend 2"], 1, tasks=50)
    assert run.champion == [*SEED, "mend 2"]


def test_siblings_that_add_at_one_place_both_arrive(endpoint):
    run = search(endpoint, mends_what_it_sees, 3, lookahead=3)
    assert len(set(run.champion)) == len(SEED) + 3
    assert [bool(made.notes.get("written_for")) for made in run.view.proposals[1:]] == [0, 1, 1]


def test_a_champion_with_no_known_failure_is_run_on_unseen_tasks(endpoint):
    almost = [*(f"mend {topic}" for topic in range(TOPICS)), "forget 57"]
    run = search(endpoint, lambda parent, _: parent[:-1], 5, seed=almost, tasks_per_eval=4)
    assert (run.standing(0).measured, run.standing(0).common) == (1, 4)
    assert cases(run.prompts[0]) == [57]
    assert (run.champion, run.reason) == (almost[:-1], "solved")


def test_at_every_task_a_cheaper_equal_wins_and_the_tries_are_few(endpoint):
    whole = [f"mend {topic}" for topic in range(TOPICS)]
    children = iter([whole[1:], whole, *([*whole, f"idle {n}"] for n in range(9))])
    seed = [*whole, "a long line that does nothing"]
    run = search(
        endpoint, lambda *_: next(children), 20, tasks=20, seed=seed, kind=Rules(asks=True)
    )
    assert (run.champion, run.reason, len(run.view.proposals) - 1) == (whole, "solved", 5)


def test_the_architect_is_told_that_no_task_fails_beyond_the_common_ones(endpoint):
    whole = [f"mend {topic}" for topic in range(TOPICS)]
    given = {"tasks": 30, "tasks_per_eval": 12, "seed": whole, "kind": Rules(asks=True)}
    run = search(endpoint, adding(["idle"]), 1, **given)
    assert "It has run 30 tasks in all, and falls short on 0." in run.prompts[0]


def test_a_cheaper_equal_does_not_win_if_it_is_behind_on_the_common_tasks(endpoint):
    rules = [f"mend {topic}" for topic in range(TOPICS)]
    given = {"tasks": 28, "tasks_per_eval": 12, "kind": Rules(asks=True)}
    common = search(endpoint, None, 0, **given).view.common
    is_common = [task.digest in common for task in train_tasks(28)]
    seed = [*rules, "a long line " * 9, f"forget {is_common.index(False)}"]
    child = [*rules, f"forget {is_common.index(True)}"]
    run = search(endpoint, lambda *_: child, 1, seed=seed, **given)
    own = run.standing(1)
    assert (own.fixed, own.broken, own.won) == (1, 1, False)
    assert own.measured < run.view.standings[run.view.seed].measured


@pytest.mark.parametrize("tasks", [1, 20])
@pytest.mark.parametrize(("gain", "won"), [(1e-13, False), (1e-9, True), (-1e-9, False)])
def test_where_scores_have_no_ceiling_any_real_gain_wins(endpoint, tasks, gain, won):
    run = search(endpoint, adding([f"add {gain}"]), 1, tasks=tasks, kind=Rules(worth=(2.5, 2.6)))
    assert (run.standing(1).won, run.standing(1).fixed) == (won, tasks * won)
    assert (run.standing(1).lead == 0) == (gain == 1e-13)


def test_with_partial_credit_a_trailing_child_is_dropped_early(endpoint):
    run = search(endpoint, adding(["add -0.1"], ["add 0.1"]), 2, kind=Rules(worth=(0.3, 0.8)))
    assert (run.standing(1).won, run.standing(1).compared) == (False, 4)
    assert run.standing(2).measured == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("a\nb\n", "a\nx\ny\nb\n", 2),
        ("a\nb\n", "a\nif x:\n    y\nb\n", 1),
        ("a\nb\nc\nd", "A\nb\nd\ne", 2),
    ],
)
def test_hunks_add_up_to_the_change(old, new, parts):
    found = hunks(old, new)
    assert (len(found), applied(old, found), applied(old, [])) == (parts, new, old)
