"""Does a long run stay as cheap as a short one, and do many children fit in memory?

The long run has the real loop, architect, racing, gateway, journal, exported files and report.
To be quick it leaves out HTTP, the sandbox and ruff, as `in_process` does. Their cost does not
grow, so leaving them out makes any growth look larger. The wide run is the real command.
"""

from __future__ import annotations

import argparse
import asyncio
import resource
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil

from archive.events import Proposal
from benchmarks.in_process import SimulatedBackends, Unconfined
from benchmarks.processes import MB, pss_mb, tree
from benchmarks.simulation import MODELS, Simulation, parser, report
from evolver.problems import load_problem
from evolver.runs import record
from evolver.runs.assembly import assemble
from evolver.runs.passes import Pass
from evolver.runs.services import open_services
from evolver.settings.merge import resolve

CONCURRENCY = 64


class Mark(NamedTuple):
    cpu_seconds: float
    trials: int


async def long_run(simulation: Simulation, inputs: Path, candidates: int, trials: int) -> None:
    import evolver.models.remote  # noqa: F401 - a real run holds openai in memory too

    given = {
        "initial": str(inputs / "seed.py"),
        "tasks": str(inputs / "tasks.jsonl"),
        "base_url": "http://127.0.0.1:9/v1",  # never dialled
        **MODELS,
        "generations": 10**6,
        # A champion at a world's peak soon has no new children, so parents are drawn widely.
        "selection_tau": 5,
        "elite_count": 50,
        "evaluator": "racing",
        "tasks_per_eval": 16,
        "rejection_streak": 10**6,
        "controller": "budget",
        "max_trials": trials,
    }
    settings = resolve(given, environment=False)
    problem = load_problem(settings, None)
    problem = replace(problem, contract=Unconfined(**vars(problem.contract)))
    components = assemble(settings, problem)
    world = argparse.Namespace(world=0, flat=False, noise_seed=0)
    marks: list[Mark] = []

    def observe(event: object) -> None:
        if isinstance(event, Proposal) and event.fate == "accepted":
            marks.append(Mark(time.process_time(), services.trials.ended))

    with record.claim(inputs / "long", problem.contract.suffix) as journal:
        async with open_services(settings, problem, journal, observe) as services:
            endpoint = simulation.module("sim_endpoint").Endpoint(world)
            vars(services.gateway)["_backends"] = SimulatedBackends(endpoint)
            record.begin(services, components)
            await Pass(services, components).to_end(inputs / "long")
    if len(marks) <= candidates:
        raise SystemExit(f"{trials:,} trials made only {len(marks):,} candidates: raise --trials")

    fifth = candidates // 5
    costs = []
    for start in range(0, 5 * fifth, fifth):
        seconds, ran = (b - a for a, b in zip(marks[start], marks[start + fifth], strict=True))
        costs.append(seconds / fifth)
        print(
            f"from {start}: {costs[-1] * 1e3:.1f} ms of CPU, {ran / fifth:.1f} trials a candidate"
        )
    growth = costs[-1] / costs[0]
    measure = f"cost per candidate, last fifth / first fifth of {candidates:,}"
    report(measure, f"{growth:.2f}", "<= 1.2", growth <= 1.2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / MB
    measure = f"the engine's peak memory by {marks[-1].trials:,} trials"
    report(measure, f"{peak:.0f} MB", "<= 300 MB", peak <= 300)


def wide_run(simulation: Simulation, inputs: Path) -> None:
    peak, most = 0.0, 0
    with simulation.serve(latency=1, sigma=0.2) as server, ThreadPoolExecutor() as pool:
        others = set(tree(psutil.Process()))  # this script and the endpoint
        options = {"concurrency": CONCURRENCY, "generations": 4}
        running = pool.submit(simulation.evolve, inputs, inputs / "wide", server, **options)
        while wait([running], timeout=0.5).not_done:
            processes = [process for process in tree(psutil.Process()) if process not in others]
            peak, most = max(peak, pss_mb(processes)), max(most, len(processes))
        running.result()
        in_flight = server.stats()["peak_in_flight"]
    print(f"at most {most} processes, and {in_flight} requests in flight")
    measure = f"all processes at concurrency {CONCURRENCY}"
    report(measure, f"{peak:.0f} MB PSS", "<= 600 MB", peak <= 600 and in_flight == CONCURRENCY)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--candidates", type=int, default=5000)
    options.add_argument("--trials", type=int, default=100_000)
    options.add_argument("--only", choices=["long", "wide"])
    given = options.parse_args()
    simulation = Simulation(given.shared)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch)
        simulation.files(inputs)
        if given.only != "long":
            wide_run(simulation, inputs)
        if given.only != "wide":
            asyncio.run(long_run(simulation, inputs, given.candidates, given.trials))


if __name__ == "__main__":
    main()
