"""How long does a proposal wait for its brief and its dossier, in a very large run?

The journal is written directly: every candidate has run every train task, with one worker call.
"""

from __future__ import annotations

import asyncio
import json
import random
import tempfile
import time
from collections.abc import Awaitable
from dataclasses import replace
from pathlib import Path

from archive.calls import Call
from archive.events import Proposal
from archive.journal import Journal
from archive.trials import Evidence, Trial
from archive.usage import Usage
from benchmarks.simulation import parser, report
from evolver.architect.agent.tools import Tools
from evolver.architect.dossier import Dossier
from evolver.architect.files import Files
from evolver.architect.outside.brief import brief
from evolver.architect.outside.mirror import Mirror
from evolver.architect.prompt import Prompts
from evolver.engine.interfaces import Parents, RunView
from evolver.engine.plan import Allowance
from evolver.engine.services import Services
from evolver.engine.timeline import Timeline
from evolver.engine.workspace import Workspace
from evolver.problems import load_problem
from evolver.runs.assembly import assemble
from evolver.runs.services import open_services
from evolver.settings.merge import resolve
from evolver.trials.objective import GradedScore, Mark

_TRAIN = 100
_USAGE = Usage(1, 500, 10)
_SECONDS = 2


def grown(services: Services, view: RunView) -> RunView:
    """With one more candidate. Every twentieth becomes the champion."""
    journal, number = services.journal, len(view.proposals)
    rng, marks = random.Random(number), {}
    rules = "".join(f'RULE_{n} = "rule {rng.random() if n < 3 else n}"\n' for n in range(100))
    sha = journal.database.put_text(services.problem.seed + rules)
    for task in services.problem.splits.train:
        score, key = float(rng.random() < 0.6), f"{number}/{task.task_id}"
        trial = Trial(
            key=key,
            candidate=sha,
            task=task.digest,
            status="answered",
            metrics={"score": score},
            bills=[(task.digest, _USAGE)],
        )
        journal.trials.add(trial, Evidence(answer=key, feedback=f"{key} is not it"), 0.1)
        marks[task.digest] = Mark(key, score, score, _USAGE.tokens)
    made = Proposal(
        number=number,
        generation=number,
        fate="accepted",
        sha=sha,
        parents=(view.champion,) if number else (),
        intent=f"change three rules, for the {number}th time",
        champion=view.champion if number % 20 else sha,
    )
    return replace(
        view,
        seed=view.seed or sha,
        champion=made.champion,
        proposals=(*view.proposals, made),
        candidates={**view.candidates, sha: made},
        marks={**view.marks, sha: marks},
    )


def record_calls(services: Services) -> None:
    for task in services.problem.splits.train:
        asked = [{"role": "user", "content": f"{task.context}\n{task.query}"}]
        call = Call(
            key=task.digest,
            role="worker",
            model="worker",
            messages=asked,
            temperature=0,
            reply="unsure",
            finish="stop",
            usage=_USAGE,
        )
        services.journal.calls.record(call)


async def timed(name: str, work: Awaitable[object]) -> None:
    wall, cpu = time.monotonic(), time.process_time()
    await work
    wall, cpu = time.monotonic() - wall, time.process_time() - cpu
    report(name, f"{cpu:.2f} s of CPU ({wall:.2f} s)", f"<= {_SECONDS} s", cpu <= _SECONDS)


async def measure(scratch: Path, candidates: int) -> None:
    context = "A clerk filed one more paper in an office.\n" * 50
    tasks = (
        {"context": f"{n} {context}", "question": f"Box {n}?", "answer": f"w{n}"}
        for n in range(_TRAIN)
    )
    (scratch / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    shares = {"validation_share": 0, "test_share": 0}
    settings = resolve({"tasks": str(scratch / "tasks.jsonl"), "worker_model": "worker", **shares})
    problem, mirror = load_problem(settings), Mirror()
    components = assemble(settings, problem)
    with Journal.writer(scratch / "run", create=True) as journal:
        async with open_services(settings, problem, journal) as services:
            view = RunView(seed="", champion="", objective=GradedScore(), temperature=0)
            with journal.database.transaction():
                record_calls(services)
                for _ in range(candidates):
                    view = grown(services, view)

            def slot() -> Workspace:
                number = len(view.proposals)
                return Workspace(number, view, services, Timeline(1), Allowance(), components)

            async def folder(copy: str | None = None) -> None:
                prompts = Prompts(slot(), Parents((view.champion,)), (), settings.architect)
                brief(prompts, "dossier", "", settings.architect.prompt_chars)
                mirror.update(Files(prompts.evidence.dossier, view.champion))
                if copy:
                    mirror.copy_to(scratch / copy)

            print(f"{candidates:,} candidates, {journal.trials.count():,} trials")
            await timed("brief and folder, from nothing", folder())
            view = grown(services, view)
            await timed("brief and folder, for the next proposal", folder())
            view = grown(services, view)
            await timed("the same, with a command's own copy", folder("copy"))
            tools = Tools(slot(), Dossier(slot()), view.champion, 0)
            await timed("an agent's search for nothing", tools.call("search", {"text": "absent"}))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--candidates", type=int, default=1000)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(Path(scratch), options.parse_args().candidates))


if __name__ == "__main__":
    main()
