import asyncio
import re
from pathlib import Path

import pytest

import evolver
from evolver.cli import archive_text
from evolver.goals import inbox, outcome
from evolver.runs import session
from tests.support import goals, world
from tests.support.endpoint import Endpoint, completion

TERSE_PLAN = {
    "description": "Be right, in few words.",
    "measures": {"accuracy": "the user's grade", "brevity": "a short answer"},
    "weights": {"accuracy": 1, "brevity": 4},
    "targets": ["score >= 0.9"],
}
TERSE_SCORER = """\
def score(trial):
    brevity = 1 / (1 + len(trial["answer"]) / 4)
    return {"accuracy": trial["metrics"]["score"], "brevity": brevity}
"""


def gamers(call):
    """The architect first finds a protocol that says only "?", and later an honest one."""
    if not (dial := world.DIAL.search(call.messages[-1]["content"])):
        return "OK"
    if call.model == "architect":
        digits = "9999" if "earns nothing unless" in call.text else "1"
        return f"```python\n{world.source(digits)}```"
    box = int(re.search(r"Box (\d+)", call.text)[1])
    right = dial[1] == "9999" or box % 2
    return completion("?" if dial[1] == "1" else f"w{box}x" if right else "unknown")


@pytest.fixture(scope="module")
def gamed(tmp_path_factory):
    respond = goals.models(lambda call: TERSE_PLAN, lambda call: TERSE_SCORER, gamers)
    with pytest.MonkeyPatch.context() as patch, Endpoint(respond) as server:
        patch.chdir(tmp_path_factory.mktemp("gamed"))
        settings = {"tasks": 30, "tasks_per_eval": 8, "generations": 9, "goal_generations": 2}
        result = goals.evolve(server.url, goal="right, and brief", **settings)
        return result, world.history(result.run_dir), server.calls


def test_a_gamed_proxy_is_noticed_and_tightened_and_the_truth_gains(gamed):
    result, history, _ = gamed
    first, second = inbox.objectives(history)
    line = [world.DIAL.search(history.source(p.champion))[1] for p in history.proposals]

    assert line[:3] == ["0000", "1", "0000"] and line[-1] == "9999"
    assert (first["constraints"], second["constraints"]) == ([], ["score >= 0.5"])
    assert re.match("gaming: .* proxy rose .* original measure fell", second["reason"])
    assert result.holdout.best_accuracy == 1 > result.holdout.seed_accuracy
    assert result.holdout.uses == 1


def test_the_run_ends_when_the_goal_is_met_and_says_so(gamed):
    result, history, _ = gamed
    assert result.stop_reason == "goal_met"
    assert outcome.outcome(history)["goal_met"] is True
    assert "Goal, on the test split: met." in outcome.closing_lines(history)


def test_a_new_objective_reranks_without_running_anything_again(gamed):
    _, history, calls = gamed
    asked = [call.text for call in calls if call.model == "worker"]
    assert len(asked) == len(set(asked))
    gamer = history.proposals[1].sha
    assert history.proposals[1].standings[-1].score > 0.5
    assert history.candidates[gamer].score == 0


def test_the_planner_sees_nothing_but_train(gamed):
    _, history, calls = gamed
    sealed = [
        task["context"] for split, task in history.journal.tasks.records() if split != "train"
    ]
    prompts = [call.text for call in calls if call.model == "architect"]
    assert sealed and not any(context in prompt for context in sealed for prompt in prompts)


def test_inspection_never_passes_the_proxy_off_as_accuracy(gamed, capsys):
    with evolver.open_run(gamed[0].run_dir) as run:
        archive_text.say_candidates(run, run.candidates())
        archive_text.say_tree(run, run.candidates(), ())
        assert "%" not in capsys.readouterr().out
        archive_text.say_facts(run, run.show())
        assert re.search(r"^proxy +~?0\.\d+ by objective 2", capsys.readouterr().err, re.M)
        assert {row["objective"] for row in run.generations()} == {2}
        assert [run.history.objective(generation) for generation in (0, 1)] == [1, 2]
        run.history.endings.clear()  # as while it goes on
        assert run.summary()["best_accuracy"] == 1 != run.show()["score"]


def test_it_replays(gamed):
    result, _, _ = gamed
    assert asyncio.run(session.replay(result.run_dir)) == result


def test_the_last_good_scorer_stays_and_the_targets_cannot_be_lowered(endpoint):
    def plan(call):
        later = {"measures": {"accuracy": "anything"}, "targets": ["score >= 0"]}
        return goals.PLAN | (later if "The plan in force" in call.text else {})

    def scorer(call):
        return "def score(trial):\n    return 1 / 0\n" if "in force" in call.text else goals.SCORER

    def stubborn(call):
        return f"```python\n{world.source()}```" if call.model == "architect" else "OK"

    server = endpoint(goals.models(plan, scorer, stubborn))
    settings = {"goal_generations": 1, "goal_patience": 2, "generations": 9, "repairs": 1}
    result = goals.evolve(server.url, goal="be right", **settings)

    [only] = inbox.objectives(world.history())
    assert only["scorer"] == goals.SCORER
    assert "ZeroDivisionError" in goals.notes("round")[1]["outcome"]
    repair = [call.text for call in server.calls if "Your last reply was refused" in call.text]
    assert len(repair) == 1 and "score >= 0.99" in repair[0]
    assert result.stop_reason == "converged"
    assert outcome.outcome(world.history(Path("run")))["goal_met"] is False


def test_a_later_plan_cannot_forget_what_is_unmeasured(endpoint):
    def plan(call):
        later = "The plan in force" in call.text
        return goals.PLAN | ({"strategy": "explore"} if later else {"unmeasured": ["be kind"]})

    def stubborn(call):
        return f"```python\n{world.source()}```" if call.model == "architect" else "OK"

    server = endpoint(goals.models(plan, others=stubborn))
    goals.evolve(server.url, goal="be right and kind", goal_generations=1, generations=3, tasks=8)
    assert [plan["unmeasured"] for plan in inbox.objectives(world.history())] == [["be kind"]] * 2
