"""Open the gateway, the sandbox and perhaps a cluster, for one pass over a run."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from archive.events import Started
from archive.journal import Journal
from evolver.engine.clock import Clock
from evolver.engine.progress import Notice, Observer, ignore
from evolver.engine.services import Services
from evolver.models.gateway import Gateway
from evolver.settings.groups import Settings
from evolver.trials.cluster.connection import join
from evolver.trials.identity import Identity, identity_of
from evolver.trials.noise import Noise
from evolver.trials.problem import Problem
from evolver.trials.runner import Runner, Trials
from loaders.contract import Contract, Host, Job, Outcome
from sandbox import Sandbox


@asynccontextmanager
async def open_services(
    settings: Settings,
    problem: Problem,
    journal: Journal,
    observe: Observer = ignore,
    *,
    stored: Journal | None = None,
    began: float | None = None,
    replay: bool = False,
) -> AsyncIterator[Services]:
    """Nothing is sent until a trial is run or a role is checked.

    `stored` is the run whose trials these are to join, and `began` is as for `Clock`.
    """

    def notify(text: str) -> None:
        observe(Notice(text))

    async with AsyncExitStack() as stack:
        gateway = Gateway(
            settings.models,
            journal.calls,
            budget=settings.budget,
            notify=notify,
            replay=replay,
        )
        await stack.enter_async_context(gateway)
        sandbox = Sandbox(require_isolation=settings.sandbox.require_isolation)
        await stack.enter_async_context(sandbox)
        if sandbox.warning:
            notify(sandbox.warning)

        async def run_here(contract: Contract, job: Job, host: Host) -> Outcome:
            return await contract.run(job, host, sandbox)

        now = identity_of(problem, gateway)
        identity = Identity(now, now, problem.runtime)
        if stored:
            first = stored.events(Started)[0].identity
            identity = Identity(now, first, problem.runtime, stored.gradings())
        # A few more children than requests, so that one is always ready to fill a free place.
        parallel = problem.parallel_trials or settings.models.concurrency + 4
        runner: Runner = run_here
        if settings.cluster.cluster and not replay:
            joining = join(settings, problem.contract, notify)
            runner, threads = await stack.enter_async_context(joining)
            parallel = threads if problem.parallel_trials else parallel
        alone = not (settings.program.parallel_evaluations or settings.cluster.cluster)
        noise = Noise(journal, notify, alone=alone)
        trials = Trials(
            problem, journal, gateway, runner, identity=identity, parallel=parallel, noise=noise
        )
        stack.push_async_callback(trials.abandon)
        yield Services(
            settings=settings,
            problem=problem,
            journal=journal,
            gateway=gateway,
            sandbox=sandbox,
            trials=trials,
            identity=identity,
            observe=observe,
            clock=Clock(journal, began),
        )
