"""Runs with a goal, in the world of `tests.support.world`, and a person who answers at once."""

import json
from pathlib import Path

from evolver.goals import inbox
from tests.support import world

PLAN = {
    "description": "Get more boxes right.",
    "measures": {"accuracy": "the user's grade"},
    "weights": {"accuracy": 1},
    "targets": ["score >= 0.99"],
}
SCORER = 'def score(trial):\n    return {"accuracy": trial["metrics"]["score"]}\n'
SMALL = {"tasks": 24, "tasks_per_eval": 6, "population_size": 2, "lookahead": 2}


def models(plan=lambda call: PLAN, scorer=lambda call: SCORER, others=world.respond):
    """An endpoint's `respond`, with a planner and an implementer."""

    def respond(call):
        if call.path.endswith("/embeddings"):
            return others(call)
        if call.text.startswith("You plan the objective"):
            return f"```json\n{json.dumps(plan(call))}\n```"
        if call.text.startswith("You write the scorer"):
            return f"```python\n{scorer(call)}```"
        return others(call)

    return respond


def evolve(url, observe=lambda progress: None, run_dir="run", **more):
    return world.evolve(url, run_dir, observe, **SMALL | more)


def reviewer(decide, run_dir="run"):
    """An observer that calls `decide(folder, review)` for each review."""

    def observe(progress):
        if isinstance(progress, inbox.Asked):
            decide(Path(run_dir), progress.review)

    return observe


def notes(topic, run_dir="run"):
    return [note.data for note in world.history(run_dir).notes if note.topic == topic]
