"""Several lines, their checkpoint selectors, and what each is told of the others.

With two traces, proposals go to the lanes in the order 1 2 2 1 1 2 2 1.
"""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from evolver.engine.interfaces import Directive, Evaluation
from evolver.errors import BadInput
from evolver.goals.commands import carried_out
from evolver.runs import registry, session
from tests.support import cli, world
from tests.support.lines import child, scripted, search


def test_each_trace_builds_on_its_own_latest_best_however_far_it_trails(endpoint):
    run = search(endpoint(scripted("abcd", "e", "ef", "", "abcdg")).url, 7, traces=2, jump_window=1)
    assert [run.parents(n) for n in range(1, 8)] == [
        [""], [""], ["e"], ["abcd"], ["abcd"], ["ef"], ["ef"],
    ]  # fmt: skip
    assert [p.trace for p in run.view.proposals[1:6]] == [1, 2, 2, 1, 1]
    assert list(run.traces) == [1, 2]  # `latest` never gives one up
    assert run.solves[run.view.champion] == "abcdg"


def test_a_trace_takes_the_title_only_by_beating_the_champion_in_a_race(endpoint, monkeypatch):
    class Flattering:
        """Its verdicts are true, but its scores favour whoever came last."""

        async def evaluate(self, slot, sha):
            tasks = slot.problem.splits.train
            own, theirs = [
                sum(mark.value for mark in await slot.measure(who, tasks))
                for who in (sha, slot.rival)
            ]
            rival = slot.rival if slot.number else None
            return Evaluation(rival=rival, won=own > theirs, score=0.1 * slot.number)

    monkeypatch.setitem(registry._KNOWN["evaluator"], "flattering", lambda settings: Flattering())
    url = endpoint(scripted("abc", "e", "efgh")).url
    view = (run := search(url, 3, traces=2, evaluator="flattering")).view
    assert [run.solves[p.champion] for p in view.proposals] == ["", "abc", "abc", "efgh"]
    assert run.parents(3) == ["e"]
    assert run.solves[view.standings[view.champion].rival] == "abc"


def test_the_best_of_every_trace_reaches_validation(endpoint):
    url = endpoint(scripted("abc", "e", "f", "g", "eh", "", "", "abcd")).url
    run = search(url, 8, traces=4)
    assert {"abcd", "eh", "f", "g"} <= {run.solves[sha] for sha in run.finished.validation}


def test_a_users_pin_outlasts_the_trace_moving_on_and_a_ban_sends_it_back(endpoint, monkeypatch):
    class User:
        async def steer(self, slot):
            latest = slot.view.proposals[-1].sha
            if slot.number == 3:
                return carried_out(slot.view, [("pin", slot.view.proposals[2].sha)])
            if slot.number == 6:
                return Directive(banned=frozenset({latest}))
            return None

    monkeypatch.setitem(registry._KNOWN["controller"], "user", lambda settings: User())
    url = endpoint(scripted("abcd", "e", "ef", "", "", "efg")).url
    run = search(url, 7, traces=2, controller="user")
    assert {run.solves[sha] for sha in run.view.pinned} == {"e", "ef"}
    assert run.parents(7) == ["ef"]


def test_a_sampling_picker_and_a_plain_evaluator_keep_within_the_trace(endpoint):
    url = endpoint(scripted("abcd", "e", "ef")).url
    run = search(url, 16, traces=2, evaluator="sample", selection_tau=5, elite_count=20)
    made = run.view.candidates
    assert all(made[p.parents[0]].trace in (0, p.trace) for p in run.view.proposals[1:])
    assert [run.solves[trace.best(run.view)] for trace in run.traces.values()] == ["abcd", "ef"]
    assert [""] in [run.parents(n) for n in range(4, 17)]  # not always the best


@pytest.mark.parametrize(("seconds", "parents"), [(0, ["", "", ""]), (3600, ["", "a", "ab"])])
def test_a_time_limited_trace_ends_with_its_time_even_while_it_gains(endpoint, seconds, parents):
    url = endpoint(scripted("a", "ab", "abc")).url
    run = search(url, 3, checkpoint="time-limited", trace_seconds=seconds)
    assert [run.parents(n)[0] for n in (1, 2, 3)] == parents


@pytest.mark.parametrize(("threshold", "last_of_first"), [(1, 7), (2, 3)])
def test_sota_jump_starts_afresh_once_gains_are_too_few(endpoint, threshold, last_of_first):
    url = endpoint(scripted("a", "", "", "ab")).url
    run = search(url, 8, checkpoint="sota-jump", jump_window=3, jump_threshold=threshold)
    assert run.traces[2].opened == last_of_first
    assert run.view.proposals[last_of_first + 1].trace == 2
    assert run.parents(last_of_first + 1) == [""]


def test_back_jump_goes_to_the_best_before_last_or_to_the_seed(endpoint):
    def restart(seed):
        url = endpoint(scripted("a", "ab", "abc", "", "abd")).url
        run = search(url, 5, checkpoint="back-jump", jump_window=1, seed=seed)
        assert run.solves[run.traces[2].best(run.view)] == "abd"  # it need not beat abc
        return run.parents(5)[0]

    assert {restart(seed) for seed in (0, 1)} == {"ab", ""}


@pytest.mark.parametrize(
    ("strategy", "told"),
    [("at-root", [2]), (None, [2, 3]), ("always", [2, 3, 6]), ("never", [])],
)
def test_when_a_trace_is_told_of_the_others(endpoint, strategy, told):
    server = endpoint(scripted("abc", "", "e"))  # the second trace fails once, then gains
    search(server.url, 6, traces=2, diversity=strategy)
    prompts = {n: server.calls[n - 1].text.partition("## The other lines")[2] for n in (2, 3, 6)}
    assert [number for number, text in prompts.items() if text] == told
    assert all("kept: solve abc" in prompts[n] and "solve e" not in prompts[n] for n in told)


def test_traces_that_start_together_are_sent_different_ways(endpoint):
    server = endpoint(lambda call: child("a"))
    search(server.url, 3, traces=3, lookahead=3)
    places = [call.text.partition("take the one in place ")[2][0] for call in server.calls]
    assert sorted(places) == ["1", "2", "3"]


def test_a_whole_offline_run_with_jumps_and_merges_replays(endpoint):
    flags = {"traces": 2, "checkpoint": "back-jump", "jump_window": 1, "merge_share": 0.25}
    small = {"tasks": 4, "population_size": 2, "tasks_per_eval": 2, "architect_model": "offline"}
    result = world.evolve(endpoint(world.respond).url, **flags, **small)
    assert {0, 1, 2} <= {proposal.trace for proposal in world.history().proposals[1:]}
    assert asyncio.run(session.replay(Path("run"))) == result


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"traces": 2, "jump_window": 2, "jump_threshold": 3}, "more than --jump-window"),
        ({"deliberate": True, "architect_model": "offline"}, "needs a language model"),
        ({"architect_model": "architect,offline"}, "--generators architect,offline"),
        ({"architect_weights": ["architect"]}, "takes MODEL=WEIGHT"),
        ({"architect_weights": ["architect=nan"]}, "takes MODEL=WEIGHT"),
        ({"architect_weights": ["other=1"]}, "names 'other'"),
        ({"architect_weights": ["architect=0"]}, "above 0"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_call(endpoint, flags, message):
    server = endpoint(scripted())
    with pytest.raises(BadInput, match=message):
        search(server.url, 1, **flags)
    assert not server.calls


def test_by_default_nothing_is_added_or_imported():
    code = """
import sys
from evolver.components.islands.extension import Extension, Settings, extend
added = extend(Settings(), None)
assert not any(vars(added).values()), added
print(*(name for name in sys.modules if name.startswith(("evolver.components.islands.", "libcst"))))
"""
    output = subprocess.check_output([sys.executable, "-c", code], env=cli.environment(), text=True)
    assert output.split() == ["evolver.components.islands.extension"]
