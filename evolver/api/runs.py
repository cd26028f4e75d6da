"""Start and resume a run from a script."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from archive.errors import ArchiveError, NotFound
from evolver.engine.progress import Observer, Opened, Progress
from evolver.errors import BadInput, EvolverError, RunInterrupted
from evolver.grading.lent import label, lend, lent_name
from evolver.inspection.result import RunResult
from evolver.problems.protocol import DEFAULT_SEEDS, read_seed
from evolver.runs import session
from evolver.settings.merge import resolve
from evolver.tasks.sources import SOURCES, read_splits
from evolver.trials.problem import Inputs
from sandbox import SandboxError

File = str | os.PathLike[str]
Work = Coroutine[Any, Any, RunResult]


def evolve(
    initial: File | None = None,
    tasks: File | Iterable[Mapping[str, Any]] | None = None,
    *,
    config: File | None = None,
    observe: Observer | None = None,
    **settings: Any,
) -> RunResult:
    """Evolve a seed, and block until the run ends. Prints nothing; raises `EvolverError`.

    `initial` is a file, a baseline's name or source text. `tasks` is a file, a registered
    benchmark or records, and so are `validation` and `test`. `settings` are the command's flags,
    as in `budget_tokens=200_000`; `grader` may also be a function of `(task, answer)`.
    Inside a running event loop the run has a thread of its own, which also calls `observe`.
    """
    source = initial if isinstance(initial, str) and "\n" in initial else None
    flags = settings | {"initial": None if source else initial, "tasks": tasks}
    records = take_records(flags)
    grader = settings.get("grader")
    named = {"grader": lent_name(grader)} if callable(grader) else {}
    merged = resolve(flags | named, config=Path(config) if config else None)
    given = None
    if source or records:
        if source:
            merged = replace(merged, run=replace(merged.run, initial=None))
        no_files: dict[str, Any] = dict.fromkeys(records)
        merged = replace(merged, tasks=replace(merged.tasks, **no_files))
        splits = read_splits(merged.tasks, records)
        name = merged.run.initial or DEFAULT_SEEDS[merged.run.mode]
        seed = source or ("" if merged.program.run else read_seed(name))
        given = Inputs(seed, splits)
    return run_to_end(lambda watch: session.start(merged, watch, given=given), observe, grader)


def take_records(flags: dict[str, Any]) -> dict[str, Any]:
    """Remove and return the tasks that are given as records, and not by a file's name."""
    names = [name for name in SOURCES if not isinstance(flags.get(name), str | os.PathLike | None)]
    return {name: flags.pop(name) for name in names}


def resume(run_dir: File, *, observe: Observer | None = None, **limits: Any) -> RunResult:
    """Take a stopped run to its end, or a finished one further, as in `generations=20`.

    A run whose grader was a function needs it again, as `grader=`.
    """
    grader = limits.pop("grader") if callable(limits.get("grader")) else None
    folder = Path(run_dir).expanduser()
    return run_to_end(lambda watch: session.resume(folder, limits, watch), observe, grader)


def run_to_end(
    begin: Callable[[Observer], Work], observe: Observer | None, grader: object = None
) -> RunResult:
    folder = None

    def watch(progress: Progress) -> None:
        nonlocal folder
        if isinstance(progress, Opened):
            folder = progress.folder
        if observe:
            observe(progress)

    try:
        try:
            with lend(grader):
                return _block_on(begin(watch))
        except NotFound as error:
            raise BadInput(str(error)) from error
        except (ArchiveError, SandboxError) as error:
            raise EvolverError(str(error)) from error
    except (KeyboardInterrupt, asyncio.CancelledError, RunInterrupted) as stop:
        if folder:
            again = f", grader={label(grader)}" if callable(grader) else ""
            stop.add_note(f"Progress is saved. Go on with evolver.resume({str(folder)!r}{again}).")
        raise


def _block_on(work: Work) -> RunResult:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _in_a_thread(work)
    return asyncio.run(work)


def _in_a_thread(work: Work) -> RunResult:
    caller = asyncio.current_task()
    cancellations = caller.cancelling() if caller else 0
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(work)

    async def outcome() -> RunResult:
        return await task

    def run() -> RunResult:
        with runner:
            return runner.run(outcome())

    with ThreadPoolExecutor(1, thread_name_prefix="evolver") as pool:
        future = pool.submit(run)
        try:
            while not wait([future], timeout=0.1).done:
                # Under asyncio.run, Ctrl-C raises nothing: it cancels the task that called us.
                if caller and caller.cancelling() > cancellations:
                    raise asyncio.CancelledError
        finally:
            if not task.done():
                loop.call_soon_threadsafe(task.cancel)
        return future.result()
