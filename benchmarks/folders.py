"""What a large folder adds to one evaluation, and to the run's folder.

python -m benchmarks.folders [--files 5000] [--megabytes 100]

With --examples: the verdicts on the example projects, with a scripted architect.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from evolver.problems import load_problem
from evolver.runs import session
from evolver.settings.groups import Settings
from evolver.settings.merge import resolve
from loaders.contract import Job
from sandbox import Sandbox
from tests.support import folder_examples

EVALUATIONS = 21


def project(root: Path, files: int, megabytes: int) -> Settings:
    for number in range(files):
        path = root / "project" / "data" / str(number % 100) / f"{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom((megabytes << 20) // files))
    (root / "project").mkdir(parents=True, exist_ok=True)
    (root / "project" / "value.txt").write_text("1.5\n")
    given = {"initial": str(root / "project"), "run_dir": str(root / "run"), "files": ["value.txt"]}
    search = {"architect_model": "offline", "generations": 3}
    return resolve({"kind": "program", "evaluate": "touch built; cat value.txt"} | given | search)


async def evaluations(settings: Settings) -> list[float]:
    """The seconds of each. The first makes the copy."""
    problem, seconds = load_problem(settings), []
    async with Sandbox() as sandbox:
        for _ in range(EVALUATIONS):
            began = time.perf_counter()
            job = Job(source=problem.seed, context="", query="")
            outcome = await problem.contract.run(job, None, sandbox)
            assert outcome.status == "answered", outcome
            seconds.append(time.perf_counter() - began)
    return seconds


def examples() -> None:
    for name in folder_examples.FASTER:
        with tempfile.TemporaryDirectory() as root:
            result = folder_examples.evolve(name, Path(root, "run"))
            files = Path(root, "run/best.patch").read_text().count("\n+++ ")
        found = result["holdout"]
        print(
            f"{name}: {found['verdict']}, {found['ratio']:.1f} times as fast "
            f"({found['ratio_low']:.1f} to {found['ratio_high']:.1f}) by {files} files; "
            f"{result['candidates'] - 1} of {result['proposals']} children passed the tests; "
            f"load {os.getloadavg()[0]:.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--examples", action="store_true")
    given = parser.parse_args()
    if given.examples:
        examples()
        return
    with tempfile.TemporaryDirectory() as root:
        small = asyncio.run(evaluations(project(Path(root, "small"), 0, 0)))
        settings = project(Path(root, "large"), given.files, given.megabytes)
        large = asyncio.run(evaluations(settings))
        result = asyncio.run(session.start(settings))
        stored = sum(path.stat().st_size for path in result.run_dir.rglob("*") if path.is_file())
    usual = statistics.median(small[1:])
    print(f"One file: {usual:.3f} s an evaluation, under a load of {os.getloadavg()[0]:.1f}")
    print(
        f"{given.files:,} files add {statistics.median(large[1:]) - usual:.3f} s "
        f"(at most {max(large[1:]) - usual:.3f} s), and {large[0] - small[0]:.2f} s to the first"
    )
    print(f"A run of {result.candidates} candidates takes {stored / 2**20:.1f} MB")


if __name__ == "__main__":
    main()
