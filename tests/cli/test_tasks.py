import json
from pathlib import Path

import evolver as api
from tests.support.cli import evolver


def test_tasks_shows_the_users_own_splits_and_their_overlap(records):
    Path("train.json").write_text(json.dumps(records[:10]))
    Path("test.json").write_text(json.dumps(records[9:12]))
    done = evolver("tasks", "train.json", "--test", "test.json", "--json")
    assert [task["split"] for task in done.json] == ["train"] * 10 + ["test"] * 3
    assert "1 of 3 test tasks also stand in train" in done.stderr


def test_a_run_tests_on_the_users_own_records(settings, records):
    own = {key: value for key, value in settings.items() if key not in ("tasks", "test_share")}
    result = api.evolve("naive", iter(records[:6]), test=iter(records[6:13]), **own)
    with api.open_run(result.run_dir) as run:
        tested = {trial["task_id"] for trial in run.trials("seed", split="test")}
    assert tested == {str(n) for n in range(6, 13)}


def test_tasks_says_what_the_test_can_prove_and_which_golds_fail(settings):
    Path("strict.py").write_text("def grade(task, answer):\n    return answer != 'c3'")
    done = evolver("tasks", "tasks.jsonl", "--grader", "strict.py:grade")
    assert "The test has 16 tasks: it can prove a gain of 37.5 points" in done.stdout
    assert "the gold answer itself does not score 1" in done.stderr
