"""Whole runs on a score that varies. Its noise comes from each trial's seed, not a clock."""

import asyncio
import random
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from textwrap import dedent

import pytest

from archive.hashing import sha256
from archive.trials import Trial
from evolver import register_component
from evolver.cli.summary import say_result
from evolver.engine.interfaces import Draft, Evaluation
from evolver.engine.progress import Notice
from evolver.runs import session
from evolver.runs.explain.ablation import explain
from evolver.runs.replay import replay
from evolver.trials.holdout import compare
from tests.support import programs, world

TIMER = """
    import random, runpy, time

    def evaluate(path):
        began = time.monotonic()
        seconds = runpy.run_path(path)["value"]() * random.gauss(1, {noise})
        return {{"combined_score": seconds, "began": began, "ended": time.monotonic()}}
"""


@dataclass
class Scripted:
    blocks: tuple

    async def propose(self, slot, parents):
        source = programs.program(self.blocks[(slot.number - 1) % len(self.blocks)])
        return Draft(source=source, parents=parents.shas, generator="scripted")


def evolve(*blocks, timer=None, observe=world.ignore, **more):
    register_component("generator", "scripted", Scripted(blocks))
    more = {"generations": 1, "population_size": len(blocks), "minimize": True, **more}
    evaluator = timer or TIMER.format(noise=0.03)
    flags = programs.task(evaluator, programs.program("return 6"), generators="scripted", **more)
    return world.start(flags, observe)


def trials():
    return [trial for _, _, trial in world.history().journal.trials.since()]


def test_a_real_gain_is_proved_by_fresh_measurements_taken_one_at_a_time(capsys):
    told = []
    result = evolve("return 12", "return 5", observe=told.append)
    holdout = result.holdout
    assert "return 5" in result.best_path.read_text()
    assert (holdout.verdict, holdout.measurements) == ("improved", 12)
    assert (holdout.seed_accuracy, result.best_accuracy) == pytest.approx((6, 5), abs=0.2)
    assert 0 < holdout.ci_low < 1 < holdout.ci_high
    assert 1.1 < holdout.ratio_low < 1.2 < holdout.ratio_high < 1.3

    spans = sorted((trial.metrics["began"], trial.metrics["ended"]) for trial in trials())
    assert all(ended <= began for (_, ended), (began, _) in pairwise(spans))
    assert sum(isinstance(t, Notice) and "varies" in t.text for t in told) == 1
    last = [trial.candidate for trial in trials()[-24:]]
    pairs = set(zip(last[::2], last[1::2], strict=True))
    assert pairs == {(result.seed_sha, result.best_sha), (result.best_sha, result.seed_sha)}
    slow = world.history().proposals[1].sha
    assert sum(trial.candidate == slow for trial in trials()) <= 5  # it was dropped early

    say_result(result)
    shown = capsys.readouterr().out
    assert (
        "in 12 fresh measurements (lower is better)" in shown
        and f"{holdout.ratio:.3f} times" in shown
    )
    assert asyncio.run(replay(Path("run"))).holdout == holdout


class Gullible:
    async def evaluate(self, slot, sha):
        await slot.measure(sha, slot.problem.splits.train)
        return Evaluation(rival=slot.rival if slot.number else None, won=True)


def test_no_evaluator_can_promote_a_child_that_loses_its_duel(capsys):
    register_component("evaluator", "gullible", Gullible)
    result = evolve("return 6.4", evaluator="gullible", measurements=8)
    assert (result.best_sha, result.holdout.verdict) == (result.seed_sha, "no_clear_gain")
    say_result(result)
    assert "interval" not in capsys.readouterr().out


def test_a_faster_child_that_fails_now_and_then_does_not_win():
    flaky = TIMER.format(noise=0.03).replace(
        "        return", "        assert seconds > 5 or random.random() > 0.6\n        return"
    )
    result = evolve("return 2", "return 3", "return 4", timer=flaky)
    assert result.best_sha == result.seed_sha


def test_a_winner_that_fails_in_the_last_measurements_is_not_improved():
    def rounds(sha, scores):
        made = (("answered", s) if s else ("error", 0) for s in scores)
        return [
            [Trial(key="", candidate=sha, task="", status=status, metrics={"score": score})]
            for status, score in made
        ]

    problem = programs.problem(TIMER.format(noise=0))
    tasks, seed = problem.splits.train, rounds("seed", range(10, 30))
    assert compare(problem, tasks, seed, rounds("best", range(40, 60))).verdict == "improved"
    flaky = compare(problem, tasks, seed, rounds("best", [None, *range(41, 60)]))
    assert (flaky.verdict, flaky.best_failures) == ("no_clear_gain", 1)


def test_explain_measures_an_edit_in_pairs_with_the_champion():
    evolve("return 4", measurements=8)
    [edit] = asyncio.run(explain(Path("run")))["edits"]
    assert (edit["verdict"], edit["kept"]) == ("helps", True)
    assert 1 < edit["ci_low"] < edit["worth"] < edit["ci_high"] < 3


def test_noise_that_only_a_child_shows_is_found():
    evaluator = TIMER.format(noise=0.03).replace(": seconds,", ": min(seconds, 5),")
    assert evolve("return 4", timer=evaluator).holdout.verdict == "improved"


@dataclass
class Overtaken(Scripted):
    """Proposal `slow` is written only once the next one has been measured."""

    slow: int = 0

    async def propose(self, slot, parents):
        if slot.number == self.slow:
            ahead = sha256(programs.program(self.blocks[self.slow]))
            while not any(trial.candidate == ahead for trial in trials()):
                await asyncio.sleep(0.02)
            await asyncio.sleep(0.3)
        return await super().propose(slot, parents)


def overtaken(*blocks, slow, timer, **more):
    register_component("generator", "overtaken", Overtaken(blocks, slow))
    more |= {"generations": 1, "population_size": len(blocks), "generators": "overtaken"}
    world.start(programs.task(timer, programs.program("return 6"), **more))
    return world.history().proposals


def test_noise_that_a_later_child_finds_first_does_not_change_an_earlier_one():
    timer = TIMER.format(noise=0.03).replace(": seconds,", ": min(seconds, 5),")
    made = overtaken("return 7", "return 4", slow=1, timer=timer, minimize=True, measurements=4)
    assert made[2].champion == made[2].sha
    assert sum(trial.candidate == made[1].sha for trial in trials()) == 1


def test_a_later_twin_that_runs_first_does_not_set_the_warm_start():
    adding = """
        def score(program, best_answer):
            found = (best_answer or 0) + program.value()
            return {"score": found, "answer": found}
    """
    # The second starts from the seed's 6; its twin, which sees the first, from 7.
    made = overtaken("return 1", "return 2", "return 2", slow=2, timer=adding, lookahead=2)
    assert [made[2].standing.measured, made[3].fate] == [8, "duplicate"]
    assert Path("run/best_answer.json").read_text() == "8\n"
    asyncio.run(replay(Path("run")))


def test_under_a_new_evaluator_one_lucky_measurement_crowns_nobody():
    evolve("return 5", timer=TIMER.format(noise=0), measurements=4)
    champion, evaluator = world.history().champion, Path("task/evaluator.py")
    # Now it varies, and the seed's first measurement is far too good.
    lucky = random.Random(int(trials()[0].key[:15], 16)).gauss(1, 0.03)
    evaluator.write_text(
        dedent(TIMER.format(noise=0.03)).replace(
            ": seconds,", f": 4 if seconds == {6 * lucky!r} else seconds,"
        )
    )
    asyncio.run(session.resume(Path("run"), {"generations": 2}, world.ignore))
    [regraded] = world.history().regradings
    assert any(trial.score == -4 for trial in trials())
    assert regraded.champion == champion


@pytest.mark.parametrize(("noise", "measurements", "count"), [(0, None, 7), (0.03, 1, 3)])
def test_a_steady_score_is_not_measured_again_and_again(noise, measurements, count):
    evaluator = TIMER.format(noise=noise)
    result = evolve("return 7", "return 5", timer=evaluator, measurements=measurements)
    assert result.best_accuracy == pytest.approx(5, abs=0.5)
    assert (result.holdout, len(trials())) == (None, count)
    assert "no instances" in result.no_verdict


@pytest.mark.parametrize(("share", "assumes"), [(0.6, "no unseen task"), (0.25, "the noise")])
def test_a_native_evaluator_with_instances_is_measured_on_the_sealed_ones(share, assumes):
    evaluator = """
        import time

        def instances():
            return list(range(100, 112))

        def score(program, size):
            return size * program.value() + time.monotonic() % 1
    """
    splits = {"test_share": share, "validation_share": 0}
    holdout = evolve("return 5", timer=evaluator, measurements=6, **splits).holdout
    assert (holdout.verdict, holdout.tasks) == ("improved", round(12 * share))
    assert holdout.ratio == pytest.approx(1.2, abs=0.01) and assumes in holdout.assumes
