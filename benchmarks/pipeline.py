"""Through the real command: does the pipeline keep the endpoint busy, and timing out of it?"""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from benchmarks import in_process
from benchmarks.simulation import Simulation, evolver, parser, report

CONDITIONS: list[tuple[int, dict[str, Any]]] = [
    (1, {}),
    (32, {}),
    (1, {"latency": 0.005}),
    (32, {"latency": 0.1}),
    (32, {"latency": 0.02, "fail_rate": 0.2}),
]


def same_lineage(simulation: Simulation, folder: Path) -> None:
    endings = []
    for number, (concurrency, weather) in enumerate(CONDITIONS):
        run = folder / f"same-{number}"
        with simulation.serve(**weather) as server:
            result = simulation.evolve(
                folder, run, server, concurrency=concurrency, budget_tokens=800_000
            )
        endings.append((evolver("archive", "list", run), result["best_sha"], result["holdout"]))
    alike = sum(ending == endings[0] for ending in endings)
    figure = f"{alike} of {len(endings)}, with {len(endings[0][0])} candidates"
    report("Runs with the same lineage and result", figure, "all", alike == len(endings))


def in_flight(simulation: Simulation, folder: Path, worlds: int) -> None:
    budget = {"generations": 50}  # 400 proposals; a short run is serial, and so idles
    for world in range(worlds):
        with simulation.serve(world=world, latency=0.2) as server:
            result = simulation.evolve(folder, folder / f"busy-{world}", server, **budget)
            share = server.stats()["mean_in_flight"] / 16
        report(f"World {world}, requests in flight ÷ 16", f"{share:.3f}", "≥ 0.80", share >= 0.8)
        best = Path(result["best_path"]).read_text()
        same = best == in_process.evolve(simulation, world, budget).best
        print(
            f"  true {simulation.truth(best, world):.3f}, reported {result['best_accuracy']:.3f}; "
            f"the run in one process found {'the same' if same else 'another'} champion"
        )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--worlds", type=int, default=1)
    arguments.add_argument("--skip-lineage", action="store_true")
    options = arguments.parse_args()
    simulation = Simulation(options.shared)
    with tempfile.TemporaryDirectory() as folder:
        simulation.files(Path(folder))
        if not options.skip_lineage:
            same_lineage(simulation, Path(folder))
        in_flight(simulation, Path(folder), options.worlds)


if __name__ == "__main__":
    main()
