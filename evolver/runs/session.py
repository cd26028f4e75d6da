"""Start, resume and replay: three ways into the same pass over a run."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from archive.errors import Conflict
from archive.history import History
from archive.journal import Journal
from evolver.engine.clock import Clock
from evolver.engine.progress import Observer, ignore
from evolver.errors import Diverged
from evolver.inspection.result import RunResult, result_of
from evolver.problems import load_problem
from evolver.runs import record
from evolver.runs.assembly import assemble
from evolver.runs.forecast import forecast
from evolver.runs.passes import Pass
from evolver.runs.services import open_services
from evolver.settings.groups import Settings
from evolver.settings.merge import resolve
from evolver.settings.run import run_folder
from evolver.trials.problem import Inputs, trial_roles


async def start(
    settings: Settings, observe: Observer = ignore, *, given: Inputs | None = None
) -> RunResult:
    """`given` holds a seed and tasks that come from memory and not from files."""
    began = time.monotonic()
    problem = load_problem(settings, given)
    components = assemble(settings, problem)
    observe(forecast(settings, problem, components))
    folder = run_folder(settings.run.run_dir)
    with record.claim(folder, problem.contract.suffix) as journal:
        async with open_services(settings, problem, journal, observe) as services:
            record.begin(services, components)
            return await Pass(services, components, Clock(journal, began)).to_end(folder)


async def resume(
    folder: Path, overrides: Mapping[str, Any] | None = None, observe: Observer = ignore
) -> RunResult:
    """Go on to the end. A run that has ended goes further only under wider limits."""
    began = time.monotonic()
    with Journal.writer(folder) as journal:
        record.started(journal)
        settings = resolve(overrides or {}, saved=journal.settings)
        problem = load_problem(settings, record.saved_inputs(journal))
        components = assemble(settings, problem)
        async with open_services(settings, problem, journal, observe) as services:
            record.confirm_unchanged(services)
            services.gateway.require_prices((*trial_roles(problem), *components.roles))
            clock = Clock(journal, began)
            record.carry_on(services, clock.now())
            try:
                return await Pass(services, components, clock).to_end(folder)
            except Conflict as conflict:
                raise Diverged(f"cannot resume {folder}: {conflict}") from conflict


async def replay(folder: Path, observe: Observer = ignore) -> RunResult:
    """Pass every candidate again on a copy, with replies from the journal and no network.

    Raises `Diverged` at the first difference.
    """
    with tempfile.TemporaryDirectory(prefix="evolver-replay-") as scratch:
        with Journal.reader(folder) as original:
            record.started(original)
            original.database.copy_to(Path(scratch))
        with Journal.writer(Path(scratch)) as journal:
            result = result_of(History(journal), folder)
            settings = resolve({}, saved=journal.settings)
            # Its own copy of the tasks is what the run saw, whatever became of their file.
            settings = replace(settings, tasks=replace(settings.tasks, tasks=None))
            problem = load_problem(settings, record.saved_inputs(journal))
            components = assemble(settings, problem)
            async with open_services(settings, problem, journal, observe, replay=True) as services:
                record.confirm_unchanged(services)
                try:
                    await Pass(services, components, Clock(journal)).again(folder)
                except Conflict as conflict:
                    raise Diverged(str(conflict)) from conflict
            return result
