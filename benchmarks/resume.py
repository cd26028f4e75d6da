"""What does it cost to resume a long run, against what it cost to make?

Both are the real command. Each child is scored on two tasks, which makes the run cheap to make
and so the ratio hard to meet. The resumed pass adds a generation, the test and the report.
"""

from __future__ import annotations

import resource
import tempfile
from pathlib import Path

from benchmarks.simulation import Simulation, evolver, parser, report

_POPULATION = 8


def children_cpu() -> float:
    """Of the commands that have ended, with their sandboxes. The endpoint has not ended yet."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--proposals", type=int, default=6900, help="a quarter are duplicates")
    given = options.parse_args()
    simulation, generations = Simulation(given.shared), given.proposals // _POPULATION
    with tempfile.TemporaryDirectory() as scratch, simulation.serve(lifetime=7200) as server:
        inputs = Path(scratch)
        simulation.files(inputs, tasks=200)
        wide = {"evaluator": "sample", "tasks_per_eval": 2, "selection_tau": 5, "elite_count": 500}
        began = children_cpu()
        made = simulation.evolve(inputs, inputs / "run", server, generations=generations, **wide)
        making = children_cpu() - began
        evolver("resume", inputs / "run", "--generations", generations + 1)
        resuming = children_cpu() - began - making
    print(f"{made['candidates']:,} candidates: {making:.0f} s to make, {resuming:.1f} s to resume")
    ratio = resuming / making
    report("CPU to resume / CPU to make", f"{ratio:.3f}", "<= 0.1", ratio <= 0.1)


if __name__ == "__main__":
    main()
