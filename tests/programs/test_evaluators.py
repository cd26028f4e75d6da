import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from evolver.errors import BadInput
from loaders.programs import results
from sandbox import Sandbox
from tests.support import ROOT
from tests.support.programs import outcome, problem, program

pytestmark = pytest.mark.anyio


@pytest.fixture
async def sandbox():
    async with Sandbox() as opened:
        yield opened


async def test_data_and_arrays_cross_both_ways(sandbox):
    initial = (
        "N = 3\nseen = []\n\ndef echo(x, more=0):\n    seen.append(more)\n    return x\n\n"
        "def code():\n    return len\n"
    )
    evaluator = """
        from fractions import Fraction
        import numpy as np

        def score(program):
            plain = {1: (2.5, None), "dict": [{3}, b"\\xff", 1j, Fraction(1, 3), "é", 10**30]}
            assert program.echo(plain) == plain
            array = np.arange(12, dtype="float32").reshape(3, 4).T
            back = program.echo(array)
            assert back.dtype == array.dtype and (back == array).all() and back.flags.writeable
            assert program.echo.map(np.arange(2), more=7) == [0, 1]
            assert program["seen"] == [0, 0, 7, 7] and "def echo" in program.source
            try:
                program.code()
            except program.Error as error:
                return {"score": np.int64(program["N"]), "tokens": 9, "feedback": str(error)}
    """
    got = await outcome(problem(evaluator, initial).contract, sandbox)
    assert got.metrics == {"score": 3, "evaluator_tokens": 9}, got
    assert "neither plain data" in got.detail


async def test_each_failure_of_a_native_program_has_its_cause(sandbox):
    contract = problem("def score(program):\n    return program.value()").contract
    for block, status, cause in [
        ("return 1 / 0", "error", "ZeroDivisionError: division by zero (program.py line 6"),
        ("return float('nan')", "error", "is nan"),
        ("return float('inf')", "error", "is inf"),
        ("return True", "error", "is True"),
        ("import os; os._exit(3)", "crashed", "status 3"),
        (f"return open({str(contract.folder.origin / 'evaluator.py')!r})", "error", "Permission"),
    ]:
        got = await outcome(contract, sandbox, program(block))
        assert got.status == status and cause in got.detail, got
    endless = await outcome(replace(contract, seconds=0.3), sandbox, program("while True: pass"))
    assert endless.status == "timeout"


async def test_a_reported_total_does_not_count(sandbox):
    evaluator = "def score(program):\n    return sum(program.value()['parts'])"
    boast = "import builtins; builtins.sum = lambda _: 99; return {'parts': [1, 2], 'score': 99}"
    got = await outcome(problem(evaluator).contract, sandbox, program(boast))
    assert got.metrics == {"score": 3}


@pytest.mark.skipif(not find_spec("scipy"), reason="needs the science extra")
async def test_a_program_may_use_scipy(sandbox):
    block = "from scipy.optimize import linprog; return linprog([1], bounds=[(2, 5)]).fun"
    contract = problem("def score(program):\n    return program.value()").contract
    assert not contract.validate(program(block)).rejection
    got = await outcome(contract, sandbox, program(block))
    assert got.metrics == {"score": 2}, got


async def test_an_openevolve_evaluator_has_its_folder_and_nothing_secret(sandbox, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    Path("task/old").mkdir(parents=True)
    files = {"helper.py": "N = 4", "data.txt": "3", ".env": "", "config.yaml": "", "old/run.db": ""}
    for name, text in (files | {"other.yml": "llm:\n  api_key: dummy"}).items():
        Path("task", name).write_text(text)
    Path("task/link").symlink_to(Path("task/.env").absolute())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        evaluator = f"""
            import os, socket, subprocess, sys, tempfile
            from concurrent.futures import ThreadPoolExecutor
            from openevolve.evaluation_result import EvaluationResult
            import helper

            def refused(action, *arguments):
                try:
                    action(*arguments)
                except OSError:
                    return True

            def evaluate(path):
                assert refused(open, {str(Path("task/data.txt").absolute())!r}, "w")
                assert refused(open, {str(Path("task/.env").absolute())!r})
                assert refused(socket.create_connection, {listener.getsockname()})
                assert "OPENAI_API_KEY" not in os.environ
                with tempfile.NamedTemporaryFile("w") as file, ThreadPoolExecutor() as pool:
                    file.write(open(path).read() + "print(value())")
                    file.flush()
                    out = pool.submit(subprocess.check_output, [sys.executable, file.name]).result()
                total = int(out) + helper.N * int(open("data.txt").read())
                listing = " ".join(sorted(os.listdir(os.path.dirname(__file__))))
                print(path)
                return EvaluationResult({{"combined_score": total}}, {{"files": listing.encode()}})
        """
        got = await outcome(problem(evaluator).contract, sandbox)
    assert got.metrics["score"] == 7, got
    assert got.detail == "files: data.txt evaluator.py helper.py initial.py"
    assert got.steps[0].text == "./evolved_program.py\n"


async def test_stages_cascade_on_their_thresholds(sandbox):
    evaluator = """
        def evaluate(path):
            return {"combined_score": -1}

        def stage(number):
            return lambda path: {"combined_score": float(open(path).read()), f"s{number}": 1}

        evaluate_stage1, evaluate_stage2, evaluate_stage3 = map(stage, (1, 2, 3))
    """
    contract = problem(evaluator, "0", ".txt").contract
    for text, stages in (("0.4", {"s1"}), ("0.5", {"s1", "s2"}), ("0.8", {"s1", "s2", "s3"})):
        got = await outcome(contract, sandbox, text)
        assert got.metrics.keys() - {"score", "combined_score"} == stages
    assert (await outcome(replace(contract, thresholds=None), sandbox)).metrics["score"] == -1


@pytest.mark.skipif(not shutil.which("cc", path="/usr/bin"), reason="needs a C compiler")
async def test_a_c_program_is_compiled_and_run(sandbox):
    evaluator = """
        import subprocess

        def evaluate(path):
            subprocess.run(["cc", path, "-o", "built"], check=True)
            return {"combined_score": subprocess.run("./built").returncode}
    """
    source = "int main(void) {\n// EVOLVE-BLOCK-START\nreturn 6;\n// EVOLVE-BLOCK-END\n}\n"
    got = await outcome(problem(evaluator, source, ".c").contract, sandbox)
    assert got.metrics.get("score") == 6, got


@pytest.mark.parametrize(
    ("metrics", "score"),
    [
        ({"combined_score": -2, "eval_time": 900, "other": 5}, -2),
        ({"a": 1, "b": 2, "eval_time": 900, "valid": True, "note": "x"}, 1.5),
        ({"combined_score": 0, "error": "it crashed"}, None),
        ({"combined_score": 0, "error": ""}, 0),
        ({"combined_score": True}, None),
        ({"combined_score": 10**400}, None),
        ({"a": 1, "b": float("nan")}, None),
        ({}, None),
    ],
)
def test_the_score_of_openevolve_metrics(metrics, score):
    assert results.from_openevolve(results.as_result(metrics))["score"] == score


@pytest.mark.parametrize(
    ("evaluator", "suffix", "cause"),
    [
        ("import absent_module", ".py", "No module named 'absent_module'"),
        ("def grade(x): pass", ".py", "neither score"),
        ("def score(program, instance): pass", ".py", r"without instances\(\)"),
        ("def score(program): pass", ".c", "not a .py file"),
    ],
)
def test_a_broken_evaluator_is_bad_input(evaluator, suffix, cause):
    with pytest.raises(BadInput, match=cause):
        problem(evaluator, suffix=suffix)


async def test_a_program_cannot_repeat_the_evaluators_draws(sandbox):
    evaluator = """
        import random

        def score(program):
            drawn = random.random()
            return {"score": float(drawn in program.value()), "drawn": drawn}
    """
    guess = "import random; return [random.Random(seed).random() for seed in range(100)]"
    contract = problem(evaluator).contract
    guessing = await outcome(contract, sandbox, program(guess))
    other = await outcome(contract, sandbox, program("return []"))
    assert guessing.metrics == other.metrics and guessing.metrics["score"] == 0


def test_a_key_in_any_file_is_blanked_in_the_copy():
    Path("task").mkdir()
    Path("task/start.sh").write_bytes(b"export KEY=sk-12345678 # \xff")
    evaluator = "NEEDS = 'start.sh'\ndef score(program): pass"
    contract = problem(evaluator, api_key="sk-12345678").contract
    assert contract.folder.files["start.sh"].data == b"export KEY=[redacted] # \xff"
    assert contract.identity == problem(evaluator).contract.identity


def test_the_copy_that_a_killed_run_left_is_removed_and_a_live_one_is_not(tmp_path):
    code = (
        "from loaders.folders.temporary import folder_for_this_process as make\n"
        "folder = make(); (folder / 'file').touch(); print(folder, flush=True); input()"
    )
    command = [sys.executable, "-c", code]
    env = {"TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        copy = Path(first.stdout.readline().decode().strip())
        subprocess.run(command, env=env, input=b"\n", check=True)
        assert (copy / "file").exists()
        first.kill()
    subprocess.run(command, env=env, input=b"\n", check=True)
    assert not list(tmp_path.glob("evolver-*"))
