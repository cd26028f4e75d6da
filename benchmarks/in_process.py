"""A whole run on a simulated world in one process, for statistics over many runs.

The loop, the architect, racing, the grader, the plan and the ledger are the real ones. HTTP, the
sandbox, the checks of sound children and what `shortcuts.py` names are left out: they take most of
the time, and change no decision.
"""

from __future__ import annotations

import argparse
import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from archive.events import Finished, Proposal
from archive.journal import Journal
from archive.usage import Usage
from benchmarks import shortcuts
from benchmarks.simulation import MODELS, Simulation
from evolver.models.backends import Backend
from evolver.models.outcomes import Answer, Tokens
from evolver.models.request import Request
from evolver.problems import load_problem
from evolver.runs import record
from evolver.runs.assembly import assemble
from evolver.runs.passes import Pass
from evolver.runs.services import open_services
from evolver.settings.merge import resolve
from evolver.tasks.reader import tasks_from_records
from evolver.tasks.splits import split
from evolver.trials.problem import Inputs
from loaders.contract import Ask, Checked, Job, Outcome
from loaders.modes import ProtocolContract


@dataclass(frozen=True)
class Ending:
    finished: Finished
    best: str  # its source
    tokens: int  # that the endpoint billed
    spent: Usage
    proposals: list[Proposal]
    cut_off: int  # replies of the architect that reached their cap


@dataclass(frozen=True)
class Unconfined(ProtocolContract):
    """Knows the one protocol of each simulation, and does what it would do."""

    def validate(self, source: str) -> Checked:
        return Checked(source, None) if "return True" in source else super().validate(source)

    async def run(self, job: Job, ask: Ask, sandbox: object) -> Outcome:
        prompt = f"{_constant(job.source)}\n{job.context}\n{job.query}"
        return Outcome(status="answered", answer=await ask([{"role": "user", "content": prompt}]))


@lru_cache(maxsize=64)
def _constant(source: str) -> str:
    return source.split('"""' if '"""' in source else '"')[1]


class SimulatedBackends:
    def __init__(self, endpoint: Any) -> None:
        self._endpoint = endpoint
        self.endings: Counter[tuple[str, str]] = Counter()

    async def get(self, role: str, model: str) -> Backend:
        async def send(request: Request, cap: int, length: int, key: str) -> Answer:
            body = {"model": model, "messages": request.messages, "max_tokens": cap}
            reply = self._endpoint.complete(role, {**body, "temperature": request.temperature})
            tokens = Tokens(reply["usage"]["prompt_tokens"], reply["usage"]["completion_tokens"])
            choice = reply["choices"][0]
            if not request.salt.startswith("check"):
                self.endings[role, choice["finish_reason"]] += 1
            return Answer(choice["message"]["content"], choice["finish_reason"], tokens)

        return Backend(model, "simulated", send)

    async def close(self) -> None:
        pass


def evolve(
    simulation: Simulation, world: int, flags: Mapping[str, Any], *, flat: bool = False
) -> Ending:
    """With the blind architect."""
    worlds = simulation.module("sim_world")
    options = argparse.Namespace(world=world, flat=flat, noise_seed=0)
    endpoint = simulation.module("sim_endpoint").Endpoint(options)
    given = {"price": ["sim-worker=1/1", "sim-architect=1/1"], **flags}
    return run(endpoint, worlds.source(worlds.SEED_RECIPE), map(worlds.task, range(1000)), given)


def run(
    endpoint: Any, seed: str, records: Iterable[Mapping[str, Any]], flags: Mapping[str, Any]
) -> Ending:
    settings = resolve({**MODELS, "base_url": "http://127.0.0.1:9/v1", **flags}, environment=False)
    tasks = tasks_from_records(records).tasks
    problem = load_problem(settings, Inputs(seed, split(tasks, settings.tasks)))
    assert isinstance(problem.contract, ProtocolContract)
    problem = replace(problem, contract=Unconfined("legacy", problem.contract.limits))
    analyst = problem.analyst and shortcuts.remembering(problem.analyst, "examine")
    problem = replace(
        problem, grader=shortcuts.remembering(problem.grader, "grade"), analyst=analyst
    )
    components, backends = assemble(settings, problem), SimulatedBackends(endpoint)

    async def to_end(journal: Journal) -> tuple[Finished, Usage]:
        async with open_services(settings, problem, journal) as services:
            vars(services.gateway)["_backends"] = backends
            shortcuts.take(services, endpoint)
            record.begin(services, components)
            return await Pass(services, components).proceed(), services.gateway.ledger.spent

    with Journal.in_memory() as journal:
        shortcuts.keep_in_memory(journal)
        finished, spent = asyncio.run(to_end(journal))
        return Ending(
            finished,
            best=journal.database.text(finished.best),
            tokens=endpoint.counts["tokens"],
            spent=spent,
            proposals=list(journal.events(Proposal)),
            cut_off=backends.endings["architect", "length"],
        )
