"""A plain program against the user's evaluator."""

from __future__ import annotations

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from archive.database import FILE_NAME
from evolver.errors import BadInput
from evolver.grading.grade import Grade
from evolver.models.meter import Meter
from evolver.models.routes import Redactor
from evolver.problems.inputs import SEED_BYTES, valid_seed
from evolver.settings.groups import Settings
from evolver.tasks.splits import split
from evolver.tasks.task import Splits, Task
from evolver.text.files import load_text
from evolver.trials.problem import Inputs, Problem
from loaders.contract import Outcome
from loaders.programs.contract import ProgramContract
from loaders.programs.folder import Folder, TooLarge
from sandbox import ChildFailed, Sandbox

_PATIENCE_SECONDS = 120.0  # for an evaluator to load, however short the limit of a trial


@dataclass(frozen=True)
class EvaluatorScore:
    """The evaluator has already spoken, in its own child. The contract's identity covers it."""

    name: str
    identity: Any = "program evaluator"
    brief = "The evaluator gives the score."
    roles: tuple[str, ...] = ()

    async def grade(self, task: Task, outcome: Outcome, meter: Meter) -> Grade:
        return Grade(outcome.metrics["score"], outcome.detail)


def load(settings: Settings, saved: Inputs | None) -> Problem:
    run, program = settings.run, settings.program
    if not program.program_evaluator or not (run.initial or saved):
        raise BadInput("a program needs its initial file and its evaluator's file")
    source = saved.seed if saved else _read(run.initial or "")
    contract = ProgramContract(
        seed=source,
        suffix=(Path(run.initial).suffix or ".txt") if run.initial else ".py",
        folder=_folder(Path(program.program_evaluator).expanduser(), settings),
        thresholds=program.cascade_thresholds if program.cascade else None,
        seconds=program.program_timeout,
        memory_mb=settings.sandbox.memory_mb,
        imports=(*settings.sandbox.allow_import, *program.program_import),
    )
    seed = valid_seed(source, contract, run.initial, saved)
    native, instances = _describe(contract, settings)
    if native and contract.suffix != ".py":
        raise BadInput(
            f"a native evaluator calls Python, and {run.initial} is not a .py file: "
            "for other languages define evaluate(program_path)"
        )
    tasks = [Task(task_id=name, query="", context=text) for name, text in instances]
    splits = split(tasks, settings.tasks) if tasks else Splits((Task(task_id="program", query=""),))
    return Problem(
        seed=seed,
        contract=replace(contract, native=native),
        splits=saved.splits if saved else splits,
        grader=EvaluatorScore("native" if native else "openevolve"),
        grader_reason=f"{contract.folder.evaluator} defines {'score' if native else 'evaluate'}()",
        description=run.description,
        runtime="evaluator",
        bounded=False,
        roles=(),
        parallel_trials=program.parallel_evaluations or _cores(),
    )


def _read(name: str) -> str:
    """With its own line endings, since frozen text stays byte for byte."""
    file = load_text(Path(name).expanduser(), limit=SEED_BYTES)
    return file.data.decode(file.encoding)


def _folder(evaluator: Path, settings: Settings) -> Folder:
    load_text(evaluator, limit=SEED_BYTES)
    if evaluator.suffix != ".py":
        raise BadInput(f"{evaluator}: an evaluator is a .py file, whatever the program's language")
    hidden = [Path(p) for p in (settings.program.program_config, settings.run.run_dir) if p]
    if (evaluator.parent / FILE_NAME).exists() or evaluator.parent in hidden:
        raise BadInput(f"{evaluator.parent} holds the evaluator, so it cannot hold a run as well")
    try:
        return Folder.around(evaluator, hidden, Redactor(settings.models).text)
    except TooLarge as error:
        raise BadInput(f"{error}: move the evaluator to a folder of its own") from None
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from None


def _describe(contract: ProgramContract, settings: Settings) -> tuple[bool, list[list[str]]]:
    """Load the evaluator once, confined, so that its own faults are not laid on candidates."""

    async def ask() -> dict[str, Any]:
        patient = replace(contract, seconds=max(contract.seconds, _PATIENCE_SECONDS))
        async with Sandbox(require_isolation=settings.sandbox.require_isolation) as sandbox:
            return await patient.describe(sandbox)

    try:
        with ThreadPoolExecutor(1) as pool:  # our caller may be inside an event loop
            described = pool.submit(asyncio.run, ask()).result()
    except ChildFailed as failure:
        cause = " ".join(failure.cause.split())
        raise BadInput(f"{settings.program.program_evaluator} cannot be used: {cause}") from None
    return described["native"], described["instances"]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
