from pathlib import Path

import pytest

from evolver.engine.progress import Notice
from evolver.errors import SeedRejected
from tests.support import programs, world
from tests.support.endpoint import completion

SMALL = {"tasks": 20, "tasks_per_eval": 4, "generations": 1, "population_size": 1}
NEEDS_A_TOOL = """
    def evaluate(path):
        return {"combined_score": 0.0, "error": "cargo: command not found"}
"""


def seed_meets(reply, model="worker"):
    """Checks of the models and all other calls go well."""
    return lambda call: reply if call.model == model and "Box" in call.text else world.respond(call)


@pytest.mark.parametrize(
    ("respond", "more", "said"),
    [
        (seed_meets(completion("", finish="length")), {}, "cut off at 50.*--worker-max-tokens"),
        (seed_meets(completion("", finish="content_filter")), {}, "refused.*--worker-model"),
        (world.respond, {"max_calls": 0}, "limit.*--max-calls"),
        (
            seed_meets(completion("Hm."), "judge"),
            {"grader": "semantic_judge", "judge_model": "judge"},
            "could not be graded.*--judge-model",
        ),
    ],
)
def test_a_cause_that_no_child_can_mend_stops_the_run(endpoint, respond, more, said):
    server = endpoint(respond)
    with pytest.raises(SeedRejected, match=said):
        world.evolve(server.url, **SMALL, **more)
    assert not [call for call in server.calls if call.model == "architect" and "dial" in call.text]


def test_a_seed_that_is_only_wrong_goes_on(endpoint):
    result = world.evolve(endpoint(seed_meets(completion("unsure"))).url, **SMALL)
    assert (result.proposals, result.best_accuracy) == (1, 0)


def test_the_evaluators_own_error_is_shown_and_the_folder_can_be_used_again():
    flags = programs.task(NEEDS_A_TOOL, generations=1, population_size=1)
    told = []
    with pytest.raises(SeedRejected, match="--allow-failing-seed"):
        world.start(flags, told.append)
    assert any("cargo: command not found" in t.text for t in told if isinstance(t, Notice))
    Path("task/evaluator.py").write_text("def evaluate(path):\n    return {'combined_score': 2}\n")
    assert world.start(flags).best_accuracy == 2


def test_a_failing_seed_may_be_meant():
    evaluator = "def instances(): return list(range(20))\ndef score(program, size): return 1 / 0"
    small = {"generations": 1, "population_size": 2, "tasks_per_eval": 2}
    result = world.start(programs.task(evaluator, allow_failing_seed=True, **small))
    assert (result.best_accuracy, result.no_verdict) == (None, "no candidate got a score")
    assert (result.proposals, result.seed_stays) == (2, "no child was ever scored")


def test_a_run_that_stopped_for_its_seed_goes_on_without_paying_again(endpoint):
    server = endpoint(seed_meets(completion("", finish="length")))
    with pytest.raises(SeedRejected):
        world.evolve(server.url, **{**SMALL, "generations": 0}, validation_share=0, test_share=0)
    paid = [call for call in server.calls if "Box" in call.text]
    assert world.resume(allow_failing_seed=True).best_accuracy == 0
    assert [call for call in server.calls if "Box" in call.text] == paid
