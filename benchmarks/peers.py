"""GEPA and OpenEvolve on the same worlds, with the same tokens for their search.

Run it with a Python that has `gepa` and `openevolve`; it needs nothing else of ours. Each tool has
its default search settings and scores candidates on 50 tasks. Like Evolver, each leaves the cost
of a test of 150 pairs unspent.
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.simulation import Simulation, mean_of, parser

TRIAL, PROPOSAL = 500, 5000
BUDGET = 3_000_000 - 2 * 150 * TRIAL
SCORED = 50

_EVALUATOR = """\
import sys

sys.dont_write_bytecode = True
sys.path.append({tools!r})
from sim_world import RECIPE, World


def evaluate(program_path):
    source = open(program_path).read()
    if "return True" not in source:  # the simulated architect broke it
        return {{"combined_score": 0.0}}
    recipe, world = RECIPE.search(source)[1], World({world})
    return {{"combined_score": sum(world.is_right(recipe, c) for c in range({scored})) / {scored}}}
"""


class _Adapter:
    """GEPA's view of a world, which counts what the endpoint would bill."""

    propose_new_texts = None

    def __init__(self, worlds: Any, number: int) -> None:
        self._worlds, self._world = worlds, worlds.World(number)
        self.tokens = 0

    def evaluate(self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False):
        from gepa import EvaluationBatch

        source = candidate["protocol"]
        scores = [0.0] * len(batch)
        if "return True" in source:
            recipe = self._worlds.RECIPE.search(source)[1]
            scores = [float(self._world.is_right(recipe, case)) for case in batch]
            self.tokens += TRIAL * len(batch)
        return EvaluationBatch(scores, scores, scores if capture_traces else None)

    def make_reflective_dataset(self, candidate: Any, batch: Any, components: Any):
        return {"protocol": [{"Feedback": f"scored {score}"} for score in batch.scores]}

    def reflect(self, prompt: Any) -> str:
        self.tokens += PROPOSAL
        return str(self._world.architect_reply(str(prompt), 1.0, salt=str(self.tokens)))


def run_gepa(simulation: Simulation, world: int) -> tuple[str, float]:
    import gepa

    worlds = simulation.module("sim_world")
    adapter, cases = _Adapter(worlds, world), random.Random(world).sample(range(850), 850)
    with redirect_stdout(StringIO()):
        result = gepa.optimize(
            {"protocol": worlds.source(worlds.SEED_RECIPE)},
            trainset=cases[SCORED:],
            valset=cases[:SCORED],
            adapter=adapter,
            reflection_lm=adapter.reflect,
            stop_callbacks=lambda state: adapter.tokens >= BUDGET,
            seed=world,
        )
    return result.best_candidate["protocol"], result.val_aggregate_scores[result.best_idx]


def run_openevolve(simulation: Simulation, world: int) -> tuple[str, float]:
    worlds = simulation.module("sim_world")
    with simulation.serve(world=world) as server, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A tenth of the children are broken, and cost no trials.
        iterations = int((BUDGET - SCORED * TRIAL) / (PROPOSAL + 0.9 * SCORED * TRIAL))
        config = {
            "max_iterations": iterations,
            "random_seed": world,
            "diff_based_evolution": False,
            "log_level": "ERROR",
            "llm": {"api_base": server.url, "api_key": "none", "primary_model": "sim-architect"},
            "evaluator": {"cascade_evaluation": False},
        }
        tools = str(Path(worlds.__file__).parent)
        (folder / "config.yaml").write_text(json.dumps(config))
        (folder / "seed.py").write_text(worlds.source(worlds.SEED_RECIPE))
        (folder / "judge.py").write_text(_EVALUATOR.format(tools=tools, world=world, scored=SCORED))
        command = [Path(sys.executable).with_name("openevolve-run"), "seed.py", "judge.py"]
        subprocess.run(
            [*command, "--config", "config.yaml"], cwd=folder, check=True, capture_output=True
        )
        best = folder / "openevolve_output" / "best"
        info = json.loads((best / "best_program_info.json").read_text())
        return (best / "best_program.py").read_text(), info["metrics"]["combined_score"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--worlds", type=int, default=40)
    options = arguments.parse_args()
    simulation = Simulation(options.shared)
    for name, run in (("GEPA", run_gepa), ("OpenEvolve", run_openevolve)):
        endings = [run(simulation, world) for world in range(options.worlds)]
        true = [simulation.truth(best, world) for world, (best, _) in enumerate(endings)]
        reported = fmean(score for _, score in endings)
        print(f"{name}: true {mean_of(true)}, reported {reported:.3f}", flush=True)


if __name__ == "__main__":
    main()
