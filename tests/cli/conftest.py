import json
import re
from pathlib import Path

import pytest

import baselines

BETTER = baselines.source("naive").replace("{query}", "{query} Be exact.")


def _respond(call):
    """The worker is right only when told to be exact, and the architect knows it."""
    if call.model == "architect":
        return f"```python\n{BETTER}```"
    number = re.search(r"code of box (\d+)", call.text)
    return f"c{number[1]}" if number and "Be exact." in call.text else "no idea\x1b[2J"


@pytest.fixture
def model(endpoint):
    return endpoint(_respond)


@pytest.fixture
def records():
    return [{"question": f"What is the code of box {n}?", "answer": f"c{n}"} for n in range(40)]


@pytest.fixture
def settings(model, records):
    """Of a short run, which `run.json` holds too."""
    Path("tasks.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    values = {
        "tasks": "tasks.jsonl",
        "base_url": model.url,
        "worker_model": "worker",
        "architect_model": "architect",
        "grader": "exact",
        "generations": 1,
        "population_size": 2,
        "test_share": 0.3,
    }
    Path("run.json").write_text(json.dumps(values))
    return values
