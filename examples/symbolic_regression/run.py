"""Evolve a formula on DATA/train.csv, then compare it with a linear fit on DATA/test_id.csv.

Each file has a header and three columns: two inputs and the target. Further flags go to
`evolver program`, as in `--review semi-pilot` or `--require 'size <= 60'`.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import evolver

HERE = Path(__file__).parent


def evolve(initial, tables, folder, *flags):
    """Run `evolver program` with an evaluator that can read `tables` and no other data."""
    task = folder / "task"
    task.mkdir(parents=True)
    shutil.copy(HERE / "evaluator.py", task)
    for name, table in tables.items():
        shutil.copy(table, task / name)
    command = [sys.executable, "-m", "evolver", "program", initial, task / "evaluator.py"]
    done = subprocess.run(
        [*command, "--run-dir", folder / "run", "--json", *flags], stdout=subprocess.PIPE
    )
    if done.returncode:
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def linear_error(train, test):
    """Of a least-squares plane, on the evaluator's scale."""
    seen, unseen = (np.loadtxt(table, delimiter=",", skiprows=1) for table in (train, test))
    design = [np.column_stack([rows[:, :-1], np.ones(len(rows))]) for rows in (seen, unseen)]
    weights = np.linalg.lstsq(design[0], seen[:, -1])[0]
    return np.mean((design[1] @ weights - unseen[:, -1]) ** 2) / np.var(unseen[:, -1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--out", type=Path, default=time.strftime("runs/formula-%Y%m%d-%H%M%S"))
    given, flags = parser.parse_known_args()
    train, test = given.data / "train.csv", given.data / "test_id.csv"
    for table in (train, test):
        if not table.is_file():
            parser.error(f"there is no file {table}")
    if (given.out / "task").exists():
        parser.error(f"{given.out} holds a run already: choose another --out")

    config = ("--config", HERE / "config.yaml")
    result = evolve(HERE / "initial.py", {"fit.csv": train}, given.out, *config, *flags)
    best = Path(result["best_path"])
    with evolver.open_run(result["run_dir"]) as run:
        fitted = run.trials("best")[0]["metrics"]
    # A run of no generations scores the formula confined, as any generated code must be.
    tables = {"fit.csv": train, "unseen.csv": test}
    tested = evolve(best, tables, given.out / "comparison", "--generations", "0")
    error = np.inf if tested["best_accuracy"] is None else -tested["best_accuracy"]
    print(best.read_text())
    print(f"target = {fitted['offset']:.6g} {fitted['slope']:+.6g} * formula(x, y)\n")
    print(f"Normalised squared error on {test.name}")
    print(f"  formula     {error:.4f}")
    print(f"  linear fit  {linear_error(train, test):.4f}")


if __name__ == "__main__":
    main()
