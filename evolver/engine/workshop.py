"""The gateway, the sandbox and the journal, joined so that trials can be run."""

from __future__ import annotations

from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, cast

from archive.journal import Journal
from evolver.cluster.connection import join
from evolver.engine.problem import Problem
from evolver.engine.progress import Notice, Observer, ignore
from evolver.engine.trials import Runner, Trials
from evolver.models.gateway import Gateway
from evolver.models.request import Role
from evolver.settings.groups import Settings
from loaders.contract import Ask, Contract, Job, Outcome
from sandbox import Sandbox


@dataclass(frozen=True, kw_only=True)
class Workshop:
    settings: Settings
    problem: Problem
    journal: Journal
    gateway: Gateway
    sandbox: Sandbox
    trials: Trials
    identity: dict[str, Any]  # what, beside candidate and task, decides a trial
    observe: Observer
    replay: bool

    async def check(self, roles: Collection[Role]) -> None:
        """Fail now, with the cause, if a model that will be needed does not answer."""
        self.gateway.require_endpoints(roles)
        for role in roles:
            several = self.settings.models.architect_models if role == "architect" else (None,)
            for model in several:
                await self.gateway.check(role, model)


def trial_roles(problem: Problem) -> tuple[Role, ...]:
    """The models that a trial may call."""
    analyst = problem.analyst.roles if problem.analyst else ()
    roles = dict.fromkeys((*problem.roles, *problem.grader.roles, *analyst))
    return cast("tuple[Role, ...]", tuple(roles))


@asynccontextmanager
async def open_workshop(
    settings: Settings,
    problem: Problem,
    journal: Journal,
    observe: Observer = ignore,
    *,
    replay: bool = False,
) -> AsyncIterator[Workshop]:
    """Nothing is sent until a trial is run or a role is checked."""
    async with AsyncExitStack() as stack:
        gateway = Gateway(
            settings.models,
            journal.calls,
            budget=settings.budget,
            notify=lambda text: observe(Notice(text)),
            replay=replay,
        )
        await stack.enter_async_context(gateway)
        sandbox = Sandbox(require_isolation=settings.sandbox.require_isolation)
        await stack.enter_async_context(sandbox)
        if sandbox.warning:
            observe(Notice(sandbox.warning))

        async def run_here(contract: Contract, job: Job, ask: Ask) -> Outcome:
            return await contract.run(job, ask, sandbox)

        identity = {
            "contract": problem.contract.identity,
            "grader": problem.grader.identity,
            "failure analysis": problem.analyst.identity if problem.analyst else None,
            **{f"{role} model": gateway.identity(role) for role in trial_roles(problem)},
        }
        # A few more children than requests, so that one is always ready to fill a free place.
        parallel = problem.parallel_trials or settings.models.concurrency + 4
        runner: Runner = run_here
        if settings.cluster.cluster and not replay:
            joining = join(settings, problem.contract, lambda text: observe(Notice(text)))
            runner, threads = await stack.enter_async_context(joining)
            parallel = threads if problem.parallel_trials else parallel
        trials = Trials(
            problem, journal, gateway, runner, identity=identity, parallel=parallel, replay=replay
        )
        stack.push_async_callback(trials.abandon)
        yield Workshop(
            settings=settings,
            problem=problem,
            journal=journal,
            gateway=gateway,
            sandbox=sandbox,
            trials=trials,
            identity=identity,
            observe=observe,
            replay=replay,
        )
