"""Start and resume: two ways into the same pass over a run."""

from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from archive.activity import BEGAN
from archive.history import History
from archive.journal import Journal
from evolver.engine.progress import Notice, Observer, ignore
from evolver.inspection.result import RunResult
from evolver.problems import load_problem
from evolver.runs import format_1, record
from evolver.runs.assembly import assemble
from evolver.runs.folder import removed_if_unused, warn_of_network
from evolver.runs.forecast import forecast
from evolver.runs.passes import Pass
from evolver.runs.publish import published_if_cut_short
from evolver.runs.replay import replay
from evolver.runs.services import open_services
from evolver.runs.task_files import confirm_same_tasks
from evolver.runs.tracking import tracked
from evolver.settings.groups import Settings
from evolver.settings.merge import endpoint_warnings, resolve
from evolver.settings.run import run_folder
from evolver.trials.problem import Inputs, trial_roles

__all__ = ["replay", "resume", "start"]

_OLD_VERDICT = (
    "The grader has changed since this verdict. Take the run further under wider limits, "
    "and its answers are graded again."
)


async def start(
    settings: Settings, observe: Observer = ignore, *, given: Inputs | None = None
) -> RunResult:
    """`given` holds a seed and tasks that come from memory and not from files."""
    began = time.monotonic()
    problem = load_problem(settings, given)
    components = assemble(settings, problem)
    observe(forecast(settings, problem, components))
    folder = run_folder(settings.run.run_dir)
    warn_of_network(folder, observe)
    with (
        removed_if_unused(folder, observe) as observe,
        record.claim(folder, problem.contract.suffix) as journal,
        tracked(settings, journal, observe) as observe,
        published_if_cut_short(journal, folder),
    ):
        async with open_services(settings, problem, journal, observe, began=began) as services:
            record.begin(services, components)
            journal.set_decision(BEGAN, time.time())
            return await Pass(services, components).to_end(folder)


async def resume(
    folder: Path, overrides: Mapping[str, Any] | None = None, observe: Observer = ignore
) -> RunResult:
    """Go on to the end. A run that has ended goes further only under wider limits."""
    began = time.monotonic()
    warn_of_network(folder, observe)
    with Journal.writer(folder) as journal:
        record.started(journal)
        settings = resolve(overrides or {}, saved=journal.settings)
        problem = load_problem(settings, record.saved_inputs(journal))
        if problem.warning:
            observe(Notice(f"Warning: {problem.warning}."))
        components = assemble(settings, problem)
        with (
            tracked(settings, journal, observe) as observe,
            published_if_cut_short(journal, folder),
        ):
            opening = open_services(
                settings, problem, journal, observe, stored=journal, began=began
            )
            async with opening as services:
                record.confirm_unchanged(services)
                confirm_same_tasks(services)
                services.gateway.require_prices((*trial_roles(problem), *components.roles))
                history = History(journal)
                leg = record.next_leg(services, history)
                if leg or not history.finished:
                    for warning in endpoint_warnings(settings, overrides or {}):
                        observe(Notice(warning))
                    await format_1.migrate(services, components)
                elif services.identity.has_new_grader:
                    observe(Notice(_OLD_VERDICT))
                return await Pass(services, components, leg).to_end(folder)
