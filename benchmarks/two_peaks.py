"""Traces with merge against a single line, at one budget in tokens.

    python -m benchmarks.two_peaks [--seeds N] [--budget N] [--clash X] [--lookahead N] [--ablate]

The landscape is made for this question. A candidate has two parts of four switches each, and each
switch has one right position of three. Each part serves half of the tasks, in proportion to its
right switches. A part that is half built disturbs the other; one that is untouched or finished does
not. So either part alone is a peak (0.55, from 0.20), both together give 0.90, and from one peak
the first steps towards the other lead down. With `--clash 0` there is no valley, and one peak.

The loop, the racing, the architect's prompts, the gateway, the ledger and validation are the real
ones. The models are functions in this process, and no candidate is run, so there is no sandbox.
The architect is blind. It moves random switches, more of them the hotter it is; given two parents,
it takes a random part from the second. It reads neither the evidence nor the other traces.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import random
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import eq
from statistics import fmean
from typing import Any, NamedTuple
from unittest import mock

from archive.hashing import digest
from archive.journal import Journal
from evolver.engine.final import FinalEvaluation
from evolver.engine.search import Search
from evolver.grading.grade import Grade
from evolver.models.backends import Backend, Backends
from evolver.models.outcomes import Answer, Tokens
from evolver.models.request import Request, Role
from evolver.runs.assembly import assemble
from evolver.runs.forecast import headrooms, plan_for
from evolver.runs.record import limits_of
from evolver.runs.services import open_services
from evolver.settings.merge import resolve
from evolver.tasks.task import Splits, Task
from evolver.trials.problem import Problem
from evolver.trials.statistics import mean_interval
from loaders.contract import Ask, Checked, Job, Outcome

PARTS = ("retrieval", "reasoning")
SWITCHES, POSITIONS = 4, 3
FLOOR, REACH = 0.2, 0.7
NOISE = 0.05  # the deviation of a trial's score
TRIAL_TOKENS = Tokens(90, 10)
ARMS: dict[str, dict[str, Any]] = {"single line": {}, "3 traces, merge": {"traces": 3}}
ABLATIONS: dict[str, dict[str, Any]] = {"3 traces, no merge": {"traces": 3, "merge_share": 0}}

Switches = dict[str, list[int]]


def written(switches: Switches) -> str:
    return "\n\n".join(f"def {part}():\n    return {switches[part]}\n" for part in PARTS)


def read(text: str) -> Switches:
    """Of the first candidate in `text`."""
    found = re.findall(r"def (\w+)\(\):\n    return (\[.*\])", text)[: len(PARTS)]
    return {part: json.loads(positions) for part, positions in found}


@dataclass(frozen=True)
class Landscape:
    seed: int
    clash: float  # the share of a part's gain that is lost while the other is half built

    @cached_property
    def right(self) -> Switches:
        rng = random.Random(self.seed)
        return {part: rng.choices(range(1, POSITIONS), k=SWITCHES) for part in PARTS}

    def built(self, switches: Switches, part: str) -> float:
        return sum(map(eq, switches[part], self.right[part])) / SWITCHES

    def score(self, switches: Switches, part: str) -> float:
        [other] = (self.built(switches, name) for name in PARTS if name != part)
        disturbed = self.clash * 4 * other * (1 - other)
        return FLOOR + REACH * self.built(switches, part) * (1 - disturbed)

    def accuracy(self, source: str) -> float:
        return fmean(self.score(read(source), part) for part in PARTS)

    def worker(self, text: str) -> Answer:
        part = text.split()[-2]
        score = random.Random(f"{self.seed}/{text}").gauss(self.score(read(text), part), NOISE)
        return Answer(f"{min(1, max(0, score)):.3f}", "stop", TRIAL_TOKENS)


def architect(text: str, temperature: float, key: str) -> Answer:
    rng, switches = random.Random(key), read(text)
    if mate := read(text.partition("## The second parent")[2]):
        part = rng.choice(PARTS)
        switches[part] = mate[part]
    else:
        moves = 1
        while rng.random() < min(temperature, 0.8):
            moves += 1
        for _ in range(moves):
            positions, at = switches[rng.choice(PARTS)], rng.randrange(SWITCHES)
            positions[at] = (positions[at] + rng.randrange(1, POSITIONS)) % POSITIONS
    reply = f"```python\n{written(switches)}```"
    return Answer(reply, "stop", Tokens(len(text) // 4, len(reply) // 4))


class Switchboard:
    """The contract and the grader: a candidate is shown to the worker, whose word is the grade."""

    name = identity = "switchboard"
    suffix = ".py"
    roles = ()

    def brief(self) -> str:
        return "Set the switches."

    def validate(self, source: str) -> Checked:
        return Checked(source)

    def fingerprint(self, source: str) -> str:
        return digest(read(source))

    async def run(self, job: Job, ask: Ask, sandbox: object) -> Outcome:
        answer = await ask([{"role": "user", "content": job.source + job.query}])
        return Outcome(status="answered", answer=answer)

    def assess(self, outcome: Outcome, score: float) -> Mapping[str, float]:
        return {"fitness": score}

    async def grade(self, task: Task, outcome: Outcome, meter: object) -> Grade:
        return Grade(float(outcome.answer))


class Result(NamedTuple):
    accuracy: float  # the winner's true one
    tokens: int
    proposals: int


async def evolve(landscape: Landscape, budget: int, **flags: Any) -> Result:
    settings = resolve(
        {
            "seed": landscape.seed,
            "budget_tokens": budget,
            "worker_model": "worker",
            "architect_model": "architect",
            "base_url": "http://127.0.0.1/never-called",
            "price": ("worker=1/1", "architect=1/1"),
            "worker_max_tokens": 10,
            "architect_max_tokens": 100,
            "rejection_streak": 10**6,  # so that a stalled line goes on to spend its whole budget
            **flags,
        }
    )
    tasks = tuple(Task(task_id=str(n), query=f"{PARTS[n % 2]} {n}") for n in range(16))
    problem = Problem(
        seed=written({part: [0] * SWITCHES for part in PARTS}),
        contract=Switchboard(),
        grader=Switchboard(),
        splits=Splits(tasks[:8], tasks[8:]),  # no test, since the true accuracy is known
    )

    async def send(request: Request, cap: int, length: int, key: str) -> Answer:
        text = "\n".join(message["content"] for message in request.messages)
        if request.role == "worker":
            return landscape.worker(text)
        return architect(text, request.temperature, key)

    async def backend(_: Backends, role: Role, model: str) -> Backend:
        return Backend(model, "in process", send)

    with Journal.in_memory() as journal, mock.patch.object(Backends, "get", backend):
        async with open_services(settings, problem, journal) as services:
            components, clock = assemble(settings, problem), services.clock
            needs = headrooms(problem, components, services.gateway)
            plan = plan_for(limits_of(settings), settings, problem, *needs)
            search = await Search.open(services, components, plan)
            reason = await search.run()
            finished = await FinalEvaluation(
                services, plan, clock, search.view, lambda _: None
            ).run(reason)
            accuracy = landscape.accuracy(services.trials.source(finished.best))
            return Result(
                accuracy, services.gateway.ledger.spent.tokens, len(search.view.proposals)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--budget", type=int, default=300_000, help="tokens for one run")
    parser.add_argument("--clash", type=float, default=1.0, help="the depth of the valley")
    parser.add_argument("--lookahead", type=int, default=4, help="proposals under way at once")
    parser.add_argument("--ablate", action="store_true", help="also run traces with no merge")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    landscapes = [Landscape(seed, args.clash) for seed in seeds]

    print("| Search | Accuracy | Gain [95%] | Above one peak | Tokens | Proposals |")
    print("|---|---|---|---|---|---|")
    single: list[Result] = []
    for name, flags in (ARMS | ABLATIONS if args.ablate else ARMS).items():
        runs = [
            asyncio.run(evolve(landscape, args.budget, lookahead=args.lookahead, **flags))
            for landscape in landscapes
        ]
        single = single or runs
        leads = [own.accuracy - other.accuracy for own, other in zip(runs, single, strict=True)]
        gain = mean_interval(leads, [""] * len(leads), bounded=False)
        paired = "" if runs is single else f"{gain.mean:+.3f} [{gain.low:+.3f}, {gain.high:+.3f}]"
        above = sum(run.accuracy > FLOOR + REACH / 2 + 1e-9 for run in runs)
        accuracy, tokens, proposals = map(fmean, zip(*runs, strict=True))
        cells = f"{accuracy:.3f} | {paired} | {above} of {len(runs)} | {tokens:,.0f}"
        print(f"| {name} | {cells} | {proposals:.0f} |", flush=True)


if __name__ == "__main__":
    main()
