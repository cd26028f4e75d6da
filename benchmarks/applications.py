"""The engine's CPU time for one call of a confined application, from its door to the journal.

The application and the model are other processes, so this process's time is the gateway's alone.
"""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import statistics
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

from archive.journal import Journal
from benchmarks.simulation import parser, report
from evolver.problems import load_problem
from evolver.runs.services import open_services
from evolver.settings.merge import resolve
from tests.support.applications import application
from tests.support.endpoint import Endpoint

TARGET_MS = 5.0
_CALLS = """
task = json.load(sys.stdin)["query"]
print(len([ask(f"{task} {n} " + "Some words of a prompt. " * 100) for n in range(CALLS)]))
"""


def _model(line: Connection) -> None:
    with Endpoint(lambda call: "Some words of a reply. " * 20) as model:
        line.send(model.url)
        line.recv()


async def measure(url: str, calls: int, rounds: int) -> list[float]:
    """Milliseconds a call in each round. Each includes its share of starting the trial."""
    flags = application(url, f"CALLS = {calls}{_CALLS}", tasks=rounds + 1, max_calls=calls)
    problem, taken = load_problem(settings := resolve(flags)), []
    with Journal.writer(Path("run"), create=True) as journal:
        async with open_services(settings, problem, journal) as services:
            seed = journal.database.put_text(problem.seed)
            for task in problem.splits.all:
                began = time.process_time()
                [trial] = await services.trials.run(seed, [task])
                taken.append((time.process_time() - began) / calls * 1e3)
                assert trial.cost.calls == calls
    return taken[1:]  # the first loads the libraries


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--calls", type=int, default=200)
    options.add_argument("--rounds", type=int, default=5)
    given = options.parse_args()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=_model, args=(theirs,), daemon=True).start()
    home = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        taken = asyncio.run(measure(ours.recv(), given.calls, given.rounds))
        os.chdir(home)
    ours.send(None)
    median = statistics.median(taken)
    figure = f"{median:.2f} ms, from {min(taken):.2f} to {max(taken):.2f}"
    report("CPU for an application's call", figure, f"< {TARGET_MS:g} ms", median < TARGET_MS)


if __name__ == "__main__":
    main()
