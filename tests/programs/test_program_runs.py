import asyncio
import json
from pathlib import Path

import pytest

from evolver.problems import load_problem
from evolver.runs import session
from evolver.settings.merge import resolve
from sandbox import Sandbox
from tests.support import ROOT, world
from tests.support.cli import evolver
from tests.support.programs import outcome, program, task

EXAMPLES = ROOT / "examples"
THEIRS = """
    import runpy

    def evaluate(path):
        try:
            value = runpy.run_path(path)["value"]()
        except Exception as error:
            return {"combined_score": 0.0, "error": str(error)}
        return {"combined_score": value, "eval_time": 900 if value == -4 else 1, "hint": "go up"}
"""


def example(name, **more):
    files = {"initial": "initial.py", "program_evaluator": "evaluator.py"}
    paths = {setting: str(EXAMPLES / name / file) for setting, file in files.items()}
    return {"kind": "program", "run_dir": "run", "architect_model": "offline", **paths, **more}


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def test_an_openevolve_folder_runs_unchanged_and_failures_rank_last(endpoint):
    blocks = ["1 / 0", "float('nan')", "float('inf')", "True", "-4", "-3"]
    replies = iter(f"```python\n{program(f'return {block}')}```" for block in blocks)
    server = endpoint(lambda call: next(replies) if "EVOLVE" in call.text else "OK")
    task(THEIRS)
    Path("task/config.yaml").write_text(
        f"max_iterations: 6\nlog_level: INFO\nprompt:\n  system_message: Aim high.\n"
        f"llm:\n  api_base: {server.url}\n  api_key: dummy-key\n  primary_model: rare\n"
        "  primary_model_weight: 0.000001\n  secondary_model: usual\n"
    )
    files = ("task/initial.py", "task/evaluator.py")
    done = evolver("program", *files, "--run-dir", "task/run", "--lookahead", 1, "--json")
    assert (done.json["best_fitness"], done.json["candidates"]) == (-3, 7)
    assert done.json["holdout"] is None
    assert "no effect here: log_level" in done.stderr
    assert Path("task/run/best.py").read_text() == program("return -3")
    scores = [p.standings[-1].score for p in world.history("task/run").proposals]
    assert scores == [-5, None, None, None, None, -4, -3]
    assert {call.model for call in server.calls if "EVOLVE" in call.text} == {"usual"}
    last = server.calls[-1]
    assert last.headers["authorization"] == "Bearer dummy-key"
    assert "Aim high." in last.text and "hint: go up" in last.text
    for file in filter(Path.is_file, Path("task/run").rglob("*")):
        assert b"dummy-key" not in file.read_bytes()
        if file.suffix in (".json", ".jsonl"):
            text = file.read_text()
            for value in text.splitlines() if file.suffix == ".jsonl" else [text]:
                json.loads(value, parse_constant=refuse)


def test_a_run_in_which_nothing_scores_says_why():
    task("def score(program):\n    return program.absent()")
    files = ("task/initial.py", "task/evaluator.py")
    done = evolver("program", *files, "--generations", 0, status=1)
    assert "The seed fails" in done.stderr and "no attribute 'absent'" in done.stderr


def test_instances_give_a_verdict_and_the_run_resumes_and_replays():
    evaluator = """
        from helper import slope

        def instances():
            return [{"x": 1 + n / 100} for n in range(40)]

        def score(program, instance):
            return -abs(program.f(instance["x"]) - slope * instance["x"])
    """
    short = {"population_size": 5, "tasks_per_eval": 1, "evaluator": "sample"}
    flags = task(evaluator, "def f(x):\n    return 1.0 * x\n", generations=1, **short)
    Path("task/helper.py").write_text("slope = 50")
    world.start(flags)
    Path("task/notes.txt").write_text("Whatever the evaluator does not use may change.")
    result = world.resume(generations=2)
    assert (result.proposals, result.holdout.tasks) == (10, 16)
    assert result.holdout.gain > 0 > result.holdout.best_accuracy
    assert asyncio.run(session.replay(Path("run"))).best_sha == result.best_sha
    Path("task/helper.py").write_text("slope = 1")
    assert world.resume(generations=3).best_sha == result.seed_sha  # which is now exactly right


def test_circle_packing_improves_offline():
    result = world.start(example("circle_packing", generations=2))
    assert result.best_accuracy > world.history().proposals[0].standings[0].score > 2


@pytest.mark.anyio
async def test_the_examples_check_what_they_are_given():
    circles = load_problem(resolve(example("circle_packing"))).contract
    row = "def pack():\n    return [((2 * i + 1) / 64, 0.5, 1 / 64 + {}) for i in range(1, 27)]"
    bins = load_problem(resolve(example("bin_packing")))
    async with Sandbox() as sandbox:
        assert (await outcome(circles, sandbox, row.format(0))).metrics["score"] == 26 / 64
        assert "overlap" in (await outcome(circles, sandbox, row.format(1e-17))).detail
        instance = bins.splits.train[0].context
        best_fit = await outcome(bins.contract, sandbox, context=instance)
        assert -6 < best_fit.metrics["score"] < -4
        one_bin = "def place(stream, item, capacity):\n    return 0"
        assert "overfills" in (await outcome(bins.contract, sandbox, one_bin, instance)).detail
