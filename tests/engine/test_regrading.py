"""When the grader changes, stored answers are graded again, and two graders never meet."""

import asyncio
from pathlib import Path

import pytest

import evolver
from evolver.engine.progress import Notice
from evolver.errors import EvolverError
from evolver.runs import session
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
