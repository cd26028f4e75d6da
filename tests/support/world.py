"""A small problem for whole runs: the worker's accuracy follows the digits in a protocol's DIAL."""

import asyncio
import json
import random
import re
from pathlib import Path

from archive.history import History
from archive.journal import Journal
from evolver.engine.progress import ignore
from evolver.runs import session
from evolver.settings.merge import resolve
from tests.support.endpoint import completion

DIAL = re.compile(r"dial-(\d+)")

_SOURCE = """\
from protocols import BaseProtocol

DIAL = "dial-{digits}"


class Dialled(BaseProtocol):
    def perception(self, context):
        return {{"context": context}}

    def cognition(self, query, perceived_info):
        prompt = f"{{DIAL}} {{perceived_info['context']}} {{query}}"
        return self._call_llm([{{"role": "user", "content": prompt}}])

    def verification(self, answer, context):
        return True
"""


def source(digits="0000"):
    return _SOURCE.format(digits=digits)


def true_accuracy(text):
    """From 0.2 with all digits at 0, to 1 with all at 9."""
    digits = DIAL.search(text)[1]
    return 0.2 + 0.8 * sum(map(int, digits)) / (9 * len(digits))


def records(count):
    return [
        {"id": f"t{n}", "context": f"Box {n} is shut.", "question": "Its word?", "answer": f"w{n}x"}
        for n in range(count)
    ]


def respond(call):
    """Both models. A reply depends on its request alone."""
    if not DIAL.search(call.text):
        return completion("OK")
    if call.model == "architect":
        rng = random.Random(call.text.split()[-1])  # the nonce, so the prompt's wording is free
        digits = list(DIAL.search(call.messages[-1]["content"])[1])
        place = rng.randrange(len(digits))
        digits[place] = str((int(digits[place]) + rng.randrange(1, 10)) % 10)
        reply = f"```python\n{source(''.join(digits))}```"
        return completion(reply, prompt_tokens=400, completion_tokens=100)
    box = re.search(r"Box (\d+)", call.text)[1]
    right = random.Random(box).random() < true_accuracy(call.text)
    return completion(f"w{box}x" if right else "unsure", prompt_tokens=40, completion_tokens=10)


def billed(calls):
    """The tokens that `respond` charged for these calls."""
    return sum(respond(call)["usage"]["total_tokens"] for call in calls)


def flags(url, run_dir="run", tasks=60, **more):
    """Write the seed and the tasks here, and give the settings of a short run."""
    Path("seed.py").write_text(source())
    Path("tasks.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records(tasks)))
    return {
        "initial": "seed.py",
        "tasks": "tasks.jsonl",
        "validation_share": 0.15,  # by default so few tasks get no validation
        "run_dir": run_dir,
        "base_url": url,
        "worker_model": "worker",
        "architect_model": "architect",
        "worker_max_tokens": 50,
        "architect_max_tokens": 500,
        "price": ("worker=1/1", "architect=1/1"),
        "generations": 2,
        "population_size": 3,
        "lookahead": 3,
        "tasks_per_eval": 12,
        **more,
    }


def start(given, observe=ignore):
    settings = resolve({name: value for name, value in given.items() if value is not None})
    return asyncio.run(session.start(settings, observe))


def evolve(url, run_dir="run", observe=ignore, **more):
    return start(flags(url, run_dir, **more), observe)


def resume(run_dir="run", **overrides):
    return asyncio.run(session.resume(Path(run_dir), overrides))


def history(run_dir="run"):
    return History(Journal.reader(Path(run_dir)))


def lineage(run_dir="run"):
    return [(p.sha, p.fate, p.parents, p.standings, p.champion) for p in history(run_dir).proposals]
