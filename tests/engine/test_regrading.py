"""When the grader changes, stored answers are graded again, and two graders never meet."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

import evolver
from archive.events import Standing
from evolver.engine.progress import Notice
from evolver.engine.standings import Standings
from evolver.engine.view import RunView
from evolver.errors import BudgetExhausted, EvolverError
from evolver.runs import session
from evolver.trials.objective import GradedScore, Mark
from tests.promises.samples import SAMPLES, restore
from tests.support import world

FAIR = "def grade(task, answer):\n    return float(answer in task.answers)\n"
UPSIDE_DOWN = FAIR.replace(" in ", " not in ")


def told(work):
    notices = []
    result = asyncio.run(work(lambda p: isinstance(p, Notice) and notices.append(p.text)))
    return result, "\n".join(notices)


def resume(**limits):
    return told(lambda observe: session.resume(Path("run"), limits, observe))


def test_a_mended_grader_ranks_every_stored_answer_anew_for_free(endpoint):
    server = endpoint(world.respond)
    Path("mine.py").write_text(UPSIDE_DOWN)
    first = world.evolve(server.url, grader="mine.py:grade")
    before = world.history()
    old_trials = list(before.journal.trials.since())
    assert first.best_sha == first.seed_sha

    Path("mine.py").write_text(FAIR)
    _, said = told(lambda observe: session.replay(Path("run"), observe))
    assert f"correct {len(old_trials)} of the grades" in said
    unchanged, said = resume()
    assert unchanged == first and "The grader has changed since this verdict" in said
    result, said = resume(generations=3)

    after = world.history()
    [regraded] = after.regradings
    assert "The grader has changed" in said and regraded.cost.tokens == 0
    assert after.proposals[: len(before.proposals)] == before.proposals
    assert list(after.journal.trials.since())[: len(old_trials)] == old_trials
    assert all(standing.score is not None for standing in regraded.standings)
    assert result.holdout.gain > 0
    for sha in after.candidates:
        for trial in after.journal.trials.of(sha):
            assert trial.score == (after.journal.trials.evidence(trial.key).answer != "unsure")
    asked = [call.text for call in server.calls if call.model == "worker" and "Box" in call.text]
    assert len(asked) == len(set(asked))
    assert world.resume(generations=4).holdout and len(world.history().regradings) == 1


def test_a_grader_that_raises_after_the_search_can_be_mended(endpoint):
    server = endpoint(world.respond)
    Path("mine.py").write_text(FAIR)
    fair = world.evolve(server.url, "fair", grader="mine.py:grade")
    labels = world.history("fair").journal.tasks.labels().values()
    held_out = [label.task_id for label in labels if label.split != "train"]
    Path("mine.py").write_text(
        FAIR.replace("    return", f"    assert task.task_id not in {held_out}\n    return")
    )
    with pytest.raises(EvolverError, match="AssertionError"):
        world.evolve(server.url, grader="mine.py:grade")

    Path("mine.py").write_text(FAIR)
    result, _ = resume()
    assert (result.proposals, result.stop_reason) == (fair.proposals, fair.stop_reason)
    assert result.holdout.seed_accuracy == fair.holdout.seed_accuracy


def test_a_new_grader_that_hangs_meets_the_time_limit_and_leaves_the_verdict(endpoint):
    server = endpoint(world.respond)
    Path("mine.py").write_text(FAIR)
    first = world.evolve(server.url, grader="mine.py:grade", generations=1)
    Path("mine.py").write_text("import time\ndef grade(task, answer):\n    time.sleep(600)\n")

    with pytest.raises(BudgetExhausted, match="--budget-seconds ran out before the new grader"):
        resume(generations=2, budget_seconds=world.history().journal.decision("clock") + 2)

    with evolver.open_run("run") as run:
        assert run.summary()["holdout"]["gain"] == first.holdout.gain


@pytest.mark.parametrize(
    ("child", "champion"),
    [
        ("1" * 10 + "0" * 25, "old"),  # dropped among the champion's failures, where it cannot lose
        ("1" * 10 + "0" * 30 + "1" * 40 + "0" * 20, "old"),
        ("1" * 10 + "0" * 30 + "1" * 60, "child"),
    ],
)
def test_only_all_the_common_tasks_overturn_a_lost_race(child, champion):
    results = {"old": "0" * 40 + "1" * 60, "child": child}
    view = RunView(
        seed="old",
        champion="old",
        objective=GradedScore(),
        temperature=0,
        common=tuple(map(str, range(100))),
        marks={
            sha: {str(task): Mark("", float(right), 0, 0) for task, right in enumerate(found)}
            for sha, found in results.items()
        },
        standings={sha: Standing(sha=sha, score=0.6, tasks=0, won=sha == "old") for sha in results},
    )
    before = Standings(view=view, bounded=True, train=100)
    anew = {sha: before.regraded(sha, was) for sha, was in view.standings.items()}
    assert replace(before, view=replace(view, standings=anew)).best() == champion


def test_where_grading_costs_only_the_candidates_that_still_matter_are_graded(endpoint):
    server = endpoint(SAMPLES["program_finished"].respond)
    folder = restore("program_finished", server.url)
    before, evaluator = world.history(), Path("evaluation/evaluator.py")
    evaluator.write_text(evaluator.read_text() + "\nMENDED = True\n")

    result, said = resume(generations=3)

    [regraded] = world.history().regradings
    scored = {standing.sha for standing in regraded.standings if standing.score is not None}
    assert "The evaluator has changed" in said and result.holdout
    assert {before.started.seed, before.champion} <= scored < set(before.candidates)
    with evolver.open_run(folder) as run:
        assert run.summary()["state"] == "finished"
