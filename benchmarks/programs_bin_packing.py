"""Evolve the bin-packing example offline on its own instances, then score it once on others.

    python -m benchmarks.programs_bin_packing weibull_5k.json or3.json [--seconds 600]

Each file maps an instance's name to its `capacity` and `items`. The search never sees them.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "bin_packing"

SCORER = """\
import json

from packing import pack


def score(program):
    with open("instances.json") as file:
        instances = list(json.load(file).values())
    [capacity] = {instance["capacity"] for instance in instances}
    return pack(program, [instance["items"] for instance in instances], capacity)
"""


def evolver_program(*arguments):
    command = [sys.executable, "-m", "evolver", "program", "--architect-model", "offline", "--json"]
    done = subprocess.run([*command, *map(str, arguments)], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def excess(program, instances):
    """In percent over the lower bound, measured online by the example's own evaluator."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(EXAMPLE / "evaluator.py", folder / "packing.py")
        shutil.copy(instances, folder / "instances.json")
        (folder / "scorer.py").write_text(SCORER)
        flags = ("--generations", 0, "--run-dir", folder / "run")
        return -evolver_program(program, folder / "scorer.py", *flags)["best_accuracy"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--run-dir", type=Path, help="where to keep the run")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        began = time.monotonic()
        result = evolver_program(
            *(EXAMPLE / "initial.py", EXAMPLE / "evaluator.py"),
            *("--budget-seconds", given.seconds, "--seed", given.seed),
            *("--run-dir", given.run_dir or Path(scratch, "run")),
        )
        wall, used = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = used.ru_utime + used.ru_stime
        print(f"{result['proposals']} proposals in {wall:.0f} s, using {cpu:.0f} CPU seconds")
        print(f"own test split: {result['holdout'] or result['no_verdict']}")
        for file in given.files:
            seed, best = (excess(p, file) for p in (EXAMPLE / "initial.py", result["best_path"]))
            print(f"{file.name}: best fit {seed:.2f}% excess, evolved {best:.2f}%")


if __name__ == "__main__":
    main()
