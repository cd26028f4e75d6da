"""Whole runs on a real timing measure: how often nothing, and a real speed-up, end `improved`.

    python -m benchmarks.noise [--runs 100] [--steps 30000] [--unconfined]

The program is a loop, and its score is the wall time of one call. Each run has two children. Either
both only add an unused constant, or the second does a sixth less work, which is 1.2 times as fast.
`--unconfined` times the program in this process, which is far cheaper than a sandbox for each
measurement; the search, the journal and the verdict are the same.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

from archive.events import Finished
from archive.journal import Journal
from evolver import register_component
from evolver.engine.interfaces import Draft, Parents, Slot
from evolver.problems import load_problem
from evolver.runs import record
from evolver.runs.assembly import assemble
from evolver.runs.passes import Pass
from evolver.runs.services import open_services
from evolver.settings.groups import Settings
from evolver.settings.merge import resolve
from evolver.trials.problem import Problem
from loaders.contract import Job, Outcome

SPEED_UP = 1.2
PROGRAM = """\
UNUSED = {unused}


def work():
    return sum(n * n for n in range({steps}))
"""
EVALUATOR = """\
import runpy
import time


def evaluate(path):
    work = runpy.run_path(path)["work"]
    began = time.perf_counter()
    work()
    return {"combined_score": time.perf_counter() - began}
"""


@dataclass(frozen=True)
class Scripted:
    steps: tuple[int, ...]  # of each child's loop

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        source = PROGRAM.format(unused=slot.number, steps=self.steps[slot.number - 1])
        return Draft(source=source, parents=parents.shas, generator="scripted")


class Unconfined:
    """The contract, but for where a program runs. The programs are this file's own."""

    def __init__(self, contract: object) -> None:
        self._contract = contract

    def __getattr__(self, name: str) -> Any:
        return getattr(self._contract, name)

    async def run(self, job: Job, ask: object, sandbox: object) -> Outcome:
        program: dict[str, Any] = {}
        exec(job.source, program)
        began = time.perf_counter()
        program["work"]()
        return Outcome(status="answered", metrics={"score": time.perf_counter() - began})


async def evolve(settings: Settings, problem: Problem) -> tuple[Finished, int]:
    """How a run ended, and its count of evaluations."""
    components = assemble(settings, problem)
    with Journal.in_memory() as journal:
        async with open_services(settings, problem, journal) as services:
            record.begin(services, components)
            return await Pass(services, components).proceed(), journal.trials.count()


def measure(folder: Path, children: tuple[int, ...], options: argparse.Namespace) -> str:
    register_component("generator", "scripted", Scripted(children))
    flags = {
        "kind": "program",
        "initial": str(folder / "initial.py"),
        "program_evaluator": str(folder / "evaluator.py"),
        "minimize": True,
        "generators": "scripted",
        "generations": 1,
        "population_size": len(children),
    }
    problem = load_problem(resolve(flags, environment=False))
    if options.unconfined:
        problem = replace(problem, contract=Unconfined(problem.contract))
    runs = [
        asyncio.run(evolve(resolve({**flags, "seed": seed}, environment=False), problem))
        for seed in range(options.runs)
    ]
    tested = [f.holdout for f, _ in runs if f.holdout and not f.seed_stays]
    improved = sum(holdout.verdict == "improved" for holdout in tested)
    ratio = median([holdout.ratio or 1.0 for holdout in tested] or [1.0])
    return (
        f"{improved} of {len(runs)} improved, {len(tested)} with a new champion "
        f"(median ratio {ratio:.2f}); {fmean(count for _, count in runs):.0f} evaluations a run; "
        f"load {os.getloadavg()[0]:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--steps", type=int, default=30_000, help="of the seed's loop")
    parser.add_argument("--unconfined", action="store_true")
    options = parser.parse_args()
    steps = options.steps
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "initial.py").write_text(PROGRAM.format(unused=0, steps=steps))
        (folder / "evaluator.py").write_text(EVALUATOR)
        print("No change:", measure(folder, (steps, steps), options), flush=True)
        print("20% faster:", measure(folder, (steps, round(steps / SPEED_UP)), options))


if __name__ == "__main__":
    main()
