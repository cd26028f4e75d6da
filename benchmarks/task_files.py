"""How long a task file of CL-bench's shape takes to load, and a 5 MB answer to grade.

python -m benchmarks.task_files [SCALE ...]
"""

import asyncio
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evolver.grading.choose import choose_grader
from evolver.grading.matching import MATCHERS
from evolver.settings.tasks import TaskSettings
from evolver.tasks.reader import read_tasks
from evolver.tasks.splits import split
from evolver.tasks.task import Task
from loaders.contract import Outcome

TASKS, CONTEXTS = 1_899, 500
MEAN_TOKENS, MOST_TOKENS, CHARS_PER_TOKEN = 10_400, 65_000, 4.5


def records(scale: int) -> Iterator[dict[str, Any]]:
    """Half are multi-turn. There is no `context_id`, so groups must be found from the text."""
    rng = random.Random(0)
    vocabulary = ["the", "rule", "applies", "unless", "amended", "“clause”", "café", "§4", "of"]
    paragraphs = [" ".join(rng.choices(vocabulary, k=80)) for _ in range(500)]
    for context in range(CONTEXTS * scale):
        chars = min(rng.expovariate(1 / MEAN_TOKENS), MOST_TOKENS) * CHARS_PER_TOKEN
        chosen = rng.choices(paragraphs, k=int(chars / len(paragraphs[0])) + 1)
        document = "\n".join(f"{context}\u2028{paragraph}" for paragraph in chosen)
        for number in range(context, TASKS * scale, CONTEXTS * scale):
            turns = [("system", "Follow the document."), ("user", f"{document}\nCase {number}?")]
            if number % 2:
                turns += [("assistant", rng.choice(paragraphs)), ("user", f"And {number}?")]
            rubrics = min(114, 1 + int(rng.expovariate(1 / 16)))
            yield {
                "messages": [{"role": role, "content": content} for role, content in turns],
                "rubrics": [rng.choice(paragraphs)[:150] for _ in range(rubrics)],
                "metadata": {"task_id": str(number), "context_category": f"kind {context % 4}"},
            }


def time_loading(scale: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tasks.jsonl")
        with path.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(r, ensure_ascii=False) + "\n" for r in records(scale))
        settings = TaskSettings(tasks=str(path))
        start, cpu_start = time.perf_counter(), time.process_time()
        tasks = read_tasks(settings).tasks
        read, cpu = time.perf_counter() - start, time.process_time() - cpu_start
        split(tasks, settings)
        choose_grader(tasks, settings)
        print(
            f"{len(tasks):,} tasks, {len({task.group for task in tasks}):,} groups,"
            f" {path.stat().st_size / 1e6:,.0f} MB: read in {read:.1f} s ({cpu:.1f} s of CPU),"
            f" split and ready in {time.perf_counter() - start:.1f} s"
            f" ({time.process_time() - cpu_start:.1f} s of CPU)"
        )


def time_grading(chars: int) -> None:
    task = Task(task_id="0", query="Which one?\n(A) this one\n(B) that one", answers=("7",))
    units = ("word ", " ", "1", "1,111", "(A) ", "answer: ", "\\boxed{", "汉", "\n")
    slowest = 0.0
    for grader in MATCHERS.values():
        for unit in units:
            outcome = Outcome(status="answered", answer=unit * (chars // len(unit.encode())))
            start = time.process_time()
            asyncio.run(grader.grade(task, outcome, None))
            slowest = max(slowest, time.process_time() - start)
    print(f"a {chars / 1e6:g} MB answer: graded in {slowest:.2f} s of CPU at worst")


if __name__ == "__main__":
    for scale in map(int, sys.argv[1:] or ("1", "10")):
        time_loading(scale)
        time_grading(500_000 * scale)
