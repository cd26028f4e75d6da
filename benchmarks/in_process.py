"""A whole run on the simulated world in one process, for statistics over many runs.

The loop, the architect, racing, the grader, the gateway, the ledger and the journal are the real
ones. HTTP, the sandbox and the checks of sound children are left out: they take most of the time,
and change no decision.
"""

from __future__ import annotations

import argparse
import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from archive.events import Finished
from archive.journal import Journal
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
    halted: bool  # with proposals under way, since they cost more than foreseen


@dataclass(frozen=True)
class Unconfined(ProtocolContract):
    """Knows the one protocol of the simulation, and does what it would do."""

    def validate(self, source: str) -> Checked:
        return Checked(source, None) if "return True" in source else super().validate(source)

    async def run(self, job: Job, ask: Ask, sandbox: object) -> Outcome:
        recipe = job.source.split('"')[1]
        prompt = f"{recipe}\n{job.context}\n{job.query}"
        return Outcome(status="answered", answer=await ask([{"role": "user", "content": prompt}]))


class SimulatedBackends:
    def __init__(self, endpoint: Any) -> None:
        self._endpoint = endpoint

    async def get(self, role: str, model: str) -> Backend:
        async def send(request: Request, cap: int, key: str) -> Answer:
            body = {"model": model, "messages": request.messages}
            reply = self._endpoint.complete(role, {**body, "temperature": request.temperature})
            tokens = Tokens(reply["usage"]["prompt_tokens"], reply["usage"]["completion_tokens"])
            return Answer(reply["choices"][0]["message"]["content"], "stop", tokens)

        return Backend(model, "simulated", send)

    async def close(self) -> None:
        pass


def evolve(
    simulation: Simulation, world: int, flags: Mapping[str, Any], *, flat: bool = False
) -> Ending:
    worlds = simulation.module("sim_world")
    options = argparse.Namespace(world=world, flat=flat, noise_seed=0)
    endpoint = simulation.module("sim_endpoint").Endpoint(options)
    unused = {"base_url": "http://127.0.0.1:9/v1", "price": ["sim-worker=1/1", "sim-architect=1/1"]}
    settings = resolve({**MODELS, **unused, **flags}, environment=False)
    tasks = tasks_from_records(map(worlds.task, range(1000))).tasks
    seed = worlds.source(worlds.SEED_RECIPE)
    problem = load_problem(settings, Inputs(seed, split(tasks, settings.tasks)))
    assert isinstance(problem.contract, ProtocolContract)
    problem = replace(problem, contract=Unconfined("legacy", problem.contract.limits))
    components = assemble(settings, problem)

    async def run(journal: Journal) -> Finished:
        async with open_services(settings, problem, journal) as services:
            vars(services.gateway)["_backends"] = SimulatedBackends(endpoint)
            record.begin(services, components)
            return await Pass(services, components).proceed()

    with Journal.in_memory() as journal:
        finished = asyncio.run(run(journal))
        best, halted = journal.database.text(finished.best), bool(journal.decision("halt/0"))
    return Ending(finished, best, endpoint.counts["tokens"], halted)
