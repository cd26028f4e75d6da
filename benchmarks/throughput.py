"""Confined task runs a second, against the calls a second of a bare `AsyncOpenAI` loop.

The runs are those of a real evolution at the shipped defaults, on an endpoint with no latency: each
passes the sandbox, the gateway, the grader and the journal. The clock runs from the seed's commit
to the end, so proposing, validating and exporting count against it too.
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
from benchmarks.simulation import Simulation, parser, report
from evolver.engine import session
from evolver.settings.merge import resolve
from evolver.settings.models import ModelSettings

TARGET = 0.40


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


async def evolution(url: str, inputs: Path, folder: Path, generations: int) -> tuple[float, ...]:
    """Runs a second, and CPU seconds a run: the engine's, and those of all its processes."""
    marks = []

    def mark() -> None:
        with Journal.reader(folder) as journal:
            runs = journal.trials.count()
        marks.append((runs, time.perf_counter(), time.process_time(), cpu_seconds()))

    def observe(event: object) -> None:
        if isinstance(event, Proposal) and event.number == 0:
            mark()

    given = {
        "initial": str(inputs / "seed.py"),
        "tasks": str(inputs / "tasks.jsonl"),
        "run_dir": str(folder),
        "base_url": url,
        "worker_model": "sim-worker",
        "architect_model": "sim-architect",
        "generations": generations,
    }
    await session.start(resolve(given), observe)
    mark()
    runs, seconds, engine, every = (last - first for first, last in zip(*marks, strict=True))
    return runs / seconds, engine / runs, every / runs


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--generations", type=int, default=10)
    options.add_argument("--rounds", type=int, default=3)
    given = options.parse_args()
    simulation = Simulation(given.shared)
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch)
        simulation.files(inputs)
        for number in range(given.rounds):
            with simulation.serve(world=number) as server:
                calls, call_cpu = asyncio.run(bare_loop(server.url, 1500))
                run = evolution(server.url, inputs, inputs / f"run{number}", given.generations)
                runs, engine, every = asyncio.run(run)
            ratios.append(runs / calls)
            print(
                f"{runs:.0f} runs/s, {calls:.0f} bare calls/s; CPU a run: {every * 1e3:.1f} ms, "
                f"{engine * 1e3:.1f} of them the engine's; a bare call: {call_cpu * 1e3:.1f} ms"
            )
    ratio = statistics.median(ratios)
    report("confined task runs / bare calls", f"{ratio:.2f}", f">= {TARGET:.2f}", ratio >= TARGET)


if __name__ == "__main__":
    main()
