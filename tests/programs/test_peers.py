"""Task folders that were written for OpenEvolve and ShinkaEvolve."""

from pathlib import Path
from textwrap import dedent

import pytest

from evolver.problems import load_problem
from evolver.problems.program.defaults import program_flags, read_either
from evolver.settings.merge import resolve
from tests.sandbox.helpers import needs_isolation
from tests.support.folders import contents, write
from tests.support.programs import outcome, program, task

pytestmark = pytest.mark.anyio

WITH_HELPER = """
    import argparse
    from shinka.core import run_shinka_eval

    def aggregate(values):
        public, private = {"runs": len(values)}, {"held_out": "unseen"}
        return dict(combined_score=sum(values), public=public, private=private, text_feedback="up")

    if __name__ == "__main__":
        parser = argparse.ArgumentParser()
        parser.add_argument("--program_path")
        parser.add_argument("--results_dir")
        given = parser.parse_args()
        metrics, correct, error = run_shinka_eval(
            program_path=given.program_path,
            results_dir=given.results_dir,
            experiment_fn_name="value",
            num_runs=2,
            get_experiment_kwargs=lambda run: {},
            validate_fn=lambda value: (value < 10, "too large"),
            aggregate_metrics_fn=aggregate,
            run_workers=2,
        )
        print(metrics)
"""
BY_HAND = """
    import json, runpy, sys
    given = dict(zip(sys.argv[1::2], sys.argv[2::2]))
    value = runpy.run_path(given["--program_path"])["value"]()
    metrics = {"combined_score": 2 * value, "public": {"runs": 2}, "text_feedback": "up"}
    metrics["private"] = {"held_out": "unseen"}
    json.dump(metrics, open(given["--results_dir"] + "/metrics.json", "w"))
    verdict = {"correct": value < 10, "error": "too large"}
    json.dump(verdict, open(given["--results_dir"] + "/correct.json", "w"))
"""


def loaded(evaluator, config="max_iterations: 1\n", /, initial=None, **more):
    flags = task(evaluator, initial, **more)
    Path("task/config.yaml").write_text(dedent(config))
    found = read_either(Path("task/config.yaml"), asked_for=False)
    return load_problem(resolve(program_flags(flags, found))), found.warnings


@pytest.mark.parametrize("evaluator", [WITH_HELPER, BY_HAND])
async def test_a_shinka_evaluator_runs_and_keeps_its_private_metrics(sandbox, evaluator):
    contract = loaded(evaluator)[0].contract
    good = await outcome(contract, sandbox)
    assert (good.metrics["score"], good.metrics["runs"], good.detail) == (-10, 2, "up")
    assert "unseen" not in repr(good)
    for block, cause in (("return 11", "too large"), ("return 1 / 0", "ZeroDivisionError")):
        bad = await outcome(contract, sandbox, program(block))
        assert bad.status == "error" and cause in bad.detail


async def test_features_stay_out_of_the_mean_and_a_named_target_only_warns(sandbox):
    evaluator = "def evaluate(path): return {'accuracy': 0.5, 'recall': 0.7, 'size': 900}"
    config = "target_score: combined_score\ndatabase:\n  feature_dimensions: [size]\n"
    problem, warnings = loaded(evaluator, config)
    assert (await outcome(problem.contract, sandbox)).metrics["score"] == pytest.approx(0.6)
    assert warnings == ["target_score is combined_score and no number, so it has no effect"]


def test_a_config_that_came_with_a_task_grants_nothing():
    problem, warnings = loaded("def score(program): pass", "allow_read: [/]\nallow_gpu: true\n")
    assert not problem.grants and len(warnings) == 2


async def test_paths_start_in_the_launch_folder_and_the_evaluator_writes_beside_itself(sandbox):
    evaluator = """
        import os

        def evaluate(path):
            with open(os.path.join(os.path.dirname(__file__), "log.txt"), "a+") as log:
                log.write("1")
                log.seek(0)
                names = ("task/own.txt", "own.txt", "data/x.txt", os.path.join("data", "y.txt"))
                total = int(log.read()) + sum(int(open(name).read()) for name in names)
            return {"combined_score": total, "seen": " ".join(sorted(os.listdir("data")))}
    """
    write(".", {"task/own.txt": "10", "data/x.txt": "100", "data/y.txt": "1000", "data/z": ""})
    contract = loaded(evaluator)[0].contract
    before = contents(".")
    for _ in range(2):
        got = await outcome(contract, sandbox)
        assert (got.metrics.get("score"), got.detail) == (1121, "seen: x.txt y.txt")
    assert contents(".") == before


async def test_a_caught_error_among_the_artifacts_is_a_failure(sandbox):
    evaluator = """
        from openevolve.evaluation_result import EvaluationResult

        def evaluate(path):
            return EvaluationResult({"score": 0.0}, {"error": "no cargo"})
    """
    got = await outcome(loaded(evaluator)[0].contract, sandbox)
    assert got.status == "error" and "no cargo" in got.detail


@needs_isolation
async def test_a_native_program_has_threads_and_packages_but_not_its_evaluator(
    sandbox, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(write(".", {"mine/__init__.py": "N = 3"})))
    seed = program(
        "import mine; from concurrent.futures import ThreadPoolExecutor as Pool; "
        "return Pool(2).submit(abs, mine.N).result()"
    )
    contract = loaded("def score(program): return program.value()", initial=seed)[0].contract
    assert (await outcome(contract, sandbox)).metrics.get("score") == 3
    peeking = await outcome(contract, sandbox, program("import mine, task.evaluator"))
    assert "PermissionError" in peeking.detail and "--allow-read" in peeking.detail


@needs_isolation
@pytest.mark.parametrize("reader", ["evaluator", "program"])
@pytest.mark.parametrize("is_named", [True, False], ids=["--run-dir", "launched inside"])
async def test_a_run_that_lies_in_an_importable_package_stays_closed(
    sandbox, monkeypatch, reader, is_named
):
    files = {"mine/__init__.py": "N = 3", "mine/runs/one/notes.txt": "held out"}
    source = write("src", files).resolve()
    monkeypatch.setenv("PYTHONPATH", str(source))
    monkeypatch.chdir(source.parent if is_named else source / "mine")
    run = source / "mine/runs/one"
    peek = f"import mine; open({str(run / 'notes.txt')!r}); return 1"
    evaluator = peek if reader == "evaluator" else "return program.value()"
    seed = program(peek if reader == "program" else "return 1")
    given = {"initial": seed, "run_dir": str(run) if is_named else None}
    contract = loaded(f"def score(program): {evaluator}", **given)[0].contract
    detail = (await outcome(contract, sandbox)).detail
    assert "PermissionError" in detail and "notes.txt" in detail
