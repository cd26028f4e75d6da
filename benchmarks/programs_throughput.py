"""Candidates a second, with a trivial evaluator and a model that answers at once.

    python -m benchmarks.programs_throughput --openevolve VENV/bin/openevolve-run

Both tools get the same folder, config.yaml and loopback endpoint, one after the other. The rate is
taken at the endpoint, from the tenth request for a child to the last, so start-up does not count.
"""

import argparse
import itertools
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.endpoint import Endpoint

WARM_UP = 10
PROGRAM = "# EVOLVE-BLOCK-START\ndef value():\n    return {}\n# EVOLVE-BLOCK-END\n"
EVALUATOR = """\
import importlib.util


def evaluate(program_path):
    spec = importlib.util.spec_from_file_location("program", program_path)
    program = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(program)
    return {"combined_score": program.value() / 1000}
"""


def measure(command, iterations, workers):
    """The rate, the CPU seconds of the whole command, and the candidates that it stored."""
    numbers, asked = itertools.count(1), []

    def respond(call):
        if "EVOLVE-BLOCK" in call.text:
            asked.append(time.monotonic())
        return f"```python\n{PROGRAM.format(next(numbers) * 7919 % 100_003)}```"

    with Endpoint(respond) as endpoint, tempfile.TemporaryDirectory() as name:
        config = {
            "max_iterations": iterations,
            "checkpoint_interval": iterations,
            "diff_based_evolution": False,
            "log_level": "WARNING",
            "llm": {"api_base": endpoint.url, "api_key": "none", "primary_model": "architect"},
            "evaluator": {"cascade_evaluation": False, "parallel_evaluations": workers},
        }
        folder = Path(name)
        (folder / "config.yaml").write_text(json.dumps(config))
        (folder / "initial.py").write_text(PROGRAM.format(0))
        (folder / "evaluator.py").write_text(EVALUATOR)
        clean = {k: v for k, v in os.environ.items() if not re.match("OPENAI_|EVOLVER_|ARCH", k)}
        before = cpu_seconds()
        done = subprocess.run(
            [*command, "initial.py", "evaluator.py", "--config", "config.yaml"],
            cwd=folder,
            env=clean,
            capture_output=True,
            text=True,
        )
        if done.returncode or len(asked) < iterations:
            sys.exit(f"{command[0]} made {len(asked)} requests, and said: {done.stderr[-2000:]}")
        stored = [*folder.glob("runs/*/archive/*.py"), *folder.glob("*/checkpoints/*/programs/*")]
    rate = (len(asked) - WARM_UP) / (asked[-1] - asked[WARM_UP - 1])
    return rate, cpu_seconds() - before, len(stored)


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--openevolve", type=Path, help="its openevolve-run script")
    parser.add_argument("--iterations", type=int, default=400)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    given = parser.parse_args()
    if given.iterations <= 2 * WARM_UP:
        parser.error(f"--iterations must be over {2 * WARM_UP}")
    commands = {"Evolver": [sys.executable, "-m", "evolver", "program"]}
    if given.openevolve:
        commands["OpenEvolve"] = [str(given.openevolve.absolute())]
    rates = {}
    for name, command in commands.items():
        load = os.getloadavg()[0]
        rates[name], cpu, stored = measure(command, given.iterations, given.workers)
        print(
            f"{name}: {rates[name]:.1f} a second; {cpu:.1f} CPU s; {stored} stored; load {load:.1f}"
        )
    if given.openevolve:
        print(f"ratio: {rates['Evolver'] / rates['OpenEvolve']:.2f}")


if __name__ == "__main__":
    main()
