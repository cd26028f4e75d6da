"""How many trials does an earlier run's knowledge save on fresh tasks?

    python -m benchmarks.knowledge_transfer [--seeds 5] [--tasks 240] [--generations 10]

Each seed has its own demo tasks. A cold run starts from an empty store, and sets the target: the
best validation score of its champions. A warm run on the same tasks starts from the store that
another seed's cold run left. Each is charged its train trials up to the first champion that reaches
the target; the cold run is not charged for feeding its store.
"""

import argparse
import json
import math
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median

import evolver
from evolver.engine.interfaces import Directive
from evolver.engine.services import Connected
from evolver.knowledge.writer import TOPIC
from evolver.runs.registry import register_component
from evolver.tasks import demo


@dataclass
class Watcher(Connected):
    """Scores each champion on validation. The search learns nothing from that but when to stop."""

    target: float = math.inf
    line: dict[str, tuple[float, int, int]] = field(default_factory=dict)  # score, trials, feeding

    async def steer(self, slot):
        view = slot.view
        if view.champion in self.line:
            return None
        tasks = self.services.problem.splits.validation
        trials = await self.services.trials.run(view.champion, tasks)
        score = fmean(trial.score for trial in trials)
        feeding = sum(note.data["trials"] for note in view.notes if note.topic == TOPIC)
        self.line[view.champion] = score, view.trials, feeding
        return Directive(stop="target") if score >= self.target else None

    def first_at(self, target):
        return next((step for step in self.line.values() if step[0] >= target), None)


def run(folder, name, seed, options, target=math.inf):
    tasks = folder / f"tasks-{seed}.jsonl"
    demo.write_tasks(tasks, seed)
    records = [json.loads(line) for line in tasks.read_text().splitlines()[: options.tasks]]
    watcher = Watcher(target)
    register_component("controller", "watcher", lambda settings: watcher)
    own = {"seed": seed, "generations": options.generations, "controller": "watcher"}
    places = {"run_dir": folder / name, "knowledge": folder / f"{name}.db"}
    evolver.evolve(tasks=records, **demo.SETTINGS | own | places)
    return watcher


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"seeds": 5, "tasks": 240, "generations": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if options.seeds < 2:
        parser.error("--seeds must be at least 2, so that the knowledge comes from other tasks")

    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        folder, colds = Path(scratch), {0: run(Path(scratch), "cold-0", 0, options)}
        print("seed  seed's score  target  cold trials  warm trials  warm's best  ratio")
        for seed in [*range(1, options.seeds), 0]:
            cold = colds[seed] = colds.get(seed) or run(folder, f"cold-{seed}", seed, options)
            scores = [score for score, *_ in cold.line.values()]
            _, trials, feeding = cold.first_at(target := max(scores))
            shutil.copy(
                folder / f"cold-{(seed - 1) % options.seeds}.db", folder / f"warm-{seed}.db"
            )
            warm = run(folder, f"warm-{seed}", seed, options, target)
            needed = reached[1] if (reached := warm.first_at(target)) else math.inf
            ratios.append(needed / (trials - feeding))
            print(
                f"{seed:4}  {scores[0]:12.0%}  {target:6.0%}  {trials - feeding:11}  {needed:11}"
                f"  {max(warm.line.values())[0]:11.0%}  {ratios[-1]:5.2f}",
                flush=True,
            )
    print(f"median ratio {median(ratios):.2f}")


if __name__ == "__main__":
    main()
