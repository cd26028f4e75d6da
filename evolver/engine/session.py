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
from evolver.engine import record
from evolver.engine.assembly import assemble
from evolver.engine.clock import Clock
from evolver.engine.forecast import forecast
from evolver.engine.problem import Saved
from evolver.engine.progress import Observer, ignore
from evolver.engine.result import RunResult, result_of
from evolver.engine.run import Run
from evolver.engine.workshop import open_workshop, trial_roles
from evolver.errors import Diverged
from evolver.problems import load_problem
from evolver.settings.groups import Settings
from evolver.settings.merge import resolve
from evolver.settings.run import run_folder


async def start(
    settings: Settings, observe: Observer = ignore, *, given: Saved | None = None
) -> RunResult:
    """`given` holds a seed and tasks that come from memory and not from files."""
    began = time.monotonic()
    problem = load_problem(settings, given)
    parts = assemble(settings, problem)
    observe(forecast(settings, problem, parts))
    folder = run_folder(settings.run.run_dir)
    with record.claim(folder, problem.contract.suffix) as journal:
        async with open_workshop(settings, problem, journal, observe) as shop:
            record.begin(shop, parts)
            return await Run(shop, parts, Clock(journal, began)).to_end(folder)


async def resume(
    folder: Path, overrides: Mapping[str, Any] | None = None, observe: Observer = ignore
) -> RunResult:
    """Go on to the end. A run that has ended goes further only under wider limits."""
    began = time.monotonic()
    with Journal.writer(folder) as journal:
        record.started(journal)
        settings = resolve(overrides or {}, saved=journal.settings)
        problem = load_problem(settings, record.saved_inputs(journal))
        parts = assemble(settings, problem)
        async with open_workshop(settings, problem, journal, observe) as shop:
            record.confirm_unchanged(shop)
            shop.gateway.require_prices((*trial_roles(problem), *parts.roles))
            clock = Clock(journal, began)
            record.carry_on(shop, clock.now())
            try:
                return await Run(shop, parts, clock).to_end(folder)
            except Conflict as conflict:
                raise Diverged(f"cannot resume {folder}: {conflict}") from conflict


async def replay(folder: Path, observe: Observer = ignore) -> RunResult:
    """Run every candidate again on a copy, with replies from the journal and no network.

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
            parts = assemble(settings, problem)
            async with open_workshop(settings, problem, journal, observe, replay=True) as shop:
                record.confirm_unchanged(shop)
                try:
                    await Run(shop, parts, Clock(journal)).again(folder)
                except Conflict as conflict:
                    raise Diverged(str(conflict)) from conflict
            return result
