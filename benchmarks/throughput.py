"""Confined task runs a second, against the calls a second of a bare `AsyncOpenAI` loop.

Each run passes the sandbox, the gateway, the grader and the journal on disk, on an endpoint with no
latency. They are timed alone, and within a whole evolution at the shipped defaults. There the clock
runs from the seed's commit to the end, so proposing, validating and exporting count too.
"""

from __future__ import annotations

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import openai

from archive.events import Proposal
from archive.journal import Journal
from benchmarks.processes import cpu_seconds
from benchmarks.simulation import MODELS, Simulation, parser, report
from evolver.problems import load_problem
from evolver.runs import record, session
from evolver.runs.services import open_services
from evolver.settings.groups import Settings
from evolver.settings.merge import resolve
from evolver.settings.models import ModelSettings


async def bare_loop(url: str, calls: int) -> tuple[float, float]:
    """Calls a second, and CPU seconds a call."""
    async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:

        async def work(numbers: range) -> None:
            for number in numbers:
                content = f"This is the file of case-{number}. What is its code word?"
                await client.chat.completions.create(
                    model="sim-worker", messages=[{"role": "user", "content": content}]
                )

        await work(range(10))
        lanes = ModelSettings().concurrency
        began, cpu = time.perf_counter(), time.process_time()
        await asyncio.gather(*(work(range(lane, calls, lanes)) for lane in range(lanes)))
        return calls / (time.perf_counter() - began), (time.process_time() - cpu) / calls


class Stopwatch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._start = self._reading()

    def rates(self) -> tuple[float, float, float]:
        """Runs a second, and CPU seconds a run: the engine's, and those of all its processes."""
        pairs = zip(self._start, self._reading(), strict=True)
        runs, seconds, engine, every = (last - first for first, last in pairs)
        return runs / seconds, engine / runs, every / runs

    def _reading(self) -> tuple[float, ...]:
        with Journal.reader(self._folder) as journal:
            runs = journal.trials.count()
        return runs, time.perf_counter(), time.process_time(), cpu_seconds()


async def alone(settings: Settings, folder: Path) -> tuple[float, float, float]:
    problem = load_problem(settings, None)
    first, *rest = problem.splits.all
    with record.claim(folder, problem.contract.suffix) as journal:
        async with open_services(settings, problem, journal) as services:
            seed = journal.database.put_text(problem.seed)
            await services.trials.run(seed, [first])
            watch = Stopwatch(folder)
            await services.trials.run(seed, rest)
            return watch.rates()


async def in_an_evolution(settings: Settings, folder: Path) -> tuple[float, float, float]:
    watches = []

    def observe(event: object) -> None:
        if isinstance(event, Proposal) and event.number == 0:
            watches.append(Stopwatch(folder))

    await session.start(settings, observe)
    return watches[0].rates()


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--generations", type=int, default=10)
    options.add_argument("--rounds", type=int, default=3)
    given = options.parse_args()
    simulation = Simulation(given.shared)
    with tempfile.TemporaryDirectory() as scratch:
        simulation.files(Path(scratch))
        flags = {
            "initial": f"{scratch}/seed.py",
            "tasks": f"{scratch}/tasks.jsonl",
            "generations": given.generations,
            **MODELS,
        }
        for measure in (alone, in_an_evolution):
            ratios = []
            for number in range(given.rounds):
                folder = Path(scratch, f"{measure.__name__}{number}")
                with simulation.serve(world=number) as server:
                    settings = resolve({**flags, "base_url": server.url, "run_dir": str(folder)})
                    calls, call_cpu = asyncio.run(bare_loop(server.url, 1500))
                    runs, engine, every = asyncio.run(measure(settings, folder))
                ratios.append(runs / calls)
                print(
                    f"{runs:.0f} runs/s, {calls:.0f} calls/s; CPU a run: {every * 1e3:.1f} ms, "
                    f"{engine * 1e3:.1f} in the engine; a bare call: {call_cpu * 1e3:.1f} ms"
                )
            ratio, where = statistics.median(ratios), measure.__name__.replace("_", " ")
            report(f"Task runs {where} ÷ bare calls", f"{ratio:.2f}", "≥ 0.40", ratio >= 0.4)


if __name__ == "__main__":
    main()
