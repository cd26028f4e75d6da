"""Small programs and evaluators, as files in the current folder."""

from pathlib import Path
from textwrap import dedent

from evolver.problems import load_problem
from evolver.settings.merge import resolve
from loaders.contract import Job


def program(block="return -5"):
    head = "LIMIT = 10\n\n\ndef value():\n    # EVOLVE-BLOCK-START\n"
    return f"{head}    {block}\n    # EVOLVE-BLOCK-END\n\n\nFROZEN = 1\n"


def task(evaluator, /, initial=None, suffix=".py", **more):
    """Write a task's folder, and give the settings of a run on it."""
    Path("task").mkdir(exist_ok=True)
    Path(f"task/initial{suffix}").write_bytes((initial or program()).encode())
    Path("task/evaluator.py").write_text(dedent(evaluator))
    files = {"initial": f"task/initial{suffix}", "program_evaluator": "task/evaluator.py"}
    return {"kind": "program", "run_dir": "run", "architect_model": "offline", **files, **more}


def problem(*files, **more):
    return load_problem(resolve(task(*files, **more)))


async def outcome(contract, sandbox, source=None, context=""):
    job = Job(source=source or contract.seed, context=context, query="")
    return await contract.run(job, None, sandbox)
