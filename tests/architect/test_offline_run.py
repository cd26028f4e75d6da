import json

import pytest

from archive.events import Proposal
from evolver.runs.session import start
from evolver.settings.merge import resolve
from evolver.tasks import demo

pytestmark = pytest.mark.anyio


async def test_the_demo_s_parts_evolve_a_seed_with_the_real_local_model(tmp_path):
    tasks = tmp_path / "tasks.jsonl"
    demo.write_tasks(tasks)
    tasks.write_text("".join(tasks.read_text().splitlines(keepends=True)[:40]))
    small = {"generations": 1, "population_size": 4, "tasks_per_eval": 8}
    events = []
    await start(
        resolve(demo.SETTINGS | small | {"tasks": str(tasks), "run_dir": "run"}), events.append
    )
    seed, *children = [event for event in events if isinstance(event, Proposal)]
    assert len(children) == 4
    assert all(child.fate != "rejected" and child.intent for child in children)
    scores = [standing.score for child in children for standing in child.standings]
    assert max(scores) > seed.standings[0].score > 0
    result = json.loads((tmp_path / "run" / "evolution_result.json").read_text())
    assert result["best_sha"] != result["seed_sha"]
