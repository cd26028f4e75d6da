"""A program against the user's evaluator, or a folder against their command."""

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
from evolver.problems.folder import FolderExport, grants_of, open_folder, private_paths
from evolver.problems.inputs import SEED_BYTES, valid_seed
from evolver.problems.offer import allowed_models, door_warnings, model_offer
from evolver.problems.program.instances import read_instances
from evolver.settings.groups import Settings
from evolver.tasks.splits import split
from evolver.tasks.task import Splits, Task
from evolver.text.files import load_text
from evolver.trials.problem import Inputs, Problem
from loaders.contract import Outcome
from loaders.folders.contract import CommandContract
from loaders.folders.snapshot import TooLarge
from loaders.programs.contract import ProgramContract
from loaders.programs.folder import Folder
from loaders.programs.results import COMBINED, in_the_mean
from sandbox import ChildFailed, Sandbox
from sandbox.grants import Grants

_PATIENCE_SECONDS = 120.0  # for an evaluator to load, however short the limit of a trial
_TELLTALES = {
    "native": "defines score()",
    "openevolve": "defines evaluate()",
    "shinka": "takes --results_dir",
}


@dataclass(frozen=True)
class EvaluatorScore:
    """The evaluator has already spoken, in its own child. The contract's identity covers it."""

    name: str
    identity: Any = "program evaluator"
    brief = "The evaluator gives the score."
    roles: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    async def grade(self, task: Task, outcome: Outcome, meter: Meter) -> Grade:
        detail = {}
        if self.name == "openevolve" and COMBINED not in outcome.metrics:
            counted = [name for name in outcome.metrics if name != "score"]
            names = ", ".join(in_the_mean(counted, self.features))
            detail["warning"] = f"with no {COMBINED}, the score is the mean of {names}"
        return Grade(outcome.metrics["score"], outcome.detail, detail=detail)


def load(settings: Settings, saved: Inputs | None) -> Problem:
    run, program = settings.run, settings.program
    if not (run.initial or saved):
        raise BadInput("a program needs its initial file or folder")
    if program.evaluate and program.program_evaluator:
        raise BadInput(
            f"--evaluate takes the place of an evaluator such as {program.program_evaluator}: give "
            "one of them, and put a command or a glob in quotes"
        )
    if (program.evaluate or "").strip():
        return _with_command(settings, saved)
    if not program.program_evaluator:
        raise BadInput("a program needs its evaluator's file, or --evaluate COMMAND")
    if program.files or program.instances or os.path.isdir(run.initial or ""):
        raise BadInput(
            "a folder, --files and --instances go with --evaluate COMMAND, such as "
            f"--evaluate 'python {Path(program.program_evaluator).name}', which prints a score"
        )
    return _with_evaluator(Path(program.program_evaluator).expanduser(), settings, saved)


def _with_command(settings: Settings, saved: Inputs | None) -> Problem:
    program = settings.program
    command = (program.evaluate or "").strip()
    opened = open_folder(settings, saved, command, program.program_timeout, [program.instances])
    contract = CommandContract(**opened.parts, **_asking(settings))
    instances = read_instances(program.instances) if program.instances and not saved else []
    problem = _problem(contract, "command", instances, settings, saved)
    return replace(
        problem,
        grader_reason="the last line that it prints",
        warning=". Also, ".join(filter(None, (problem.warning, *opened.warnings))),
        references=contract.references(),
        trial_run=True,
        warm_start=contract.warm_start,
        export=FolderExport(contract),
    )


def _with_evaluator(evaluator: Path, settings: Settings, saved: Inputs | None) -> Problem:
    run, program, grants = settings.run, settings.program, grants_of(settings, saved)
    contract = ProgramContract(
        seed=saved.seed if saved else _read(run.initial or ""),
        suffix=(Path(run.initial).suffix or ".txt") if run.initial else ".py",
        folder=_folder(evaluator, grants, settings),
        thresholds=program.cascade_thresholds if program.cascade else None,
        seconds=program.program_timeout,
        memory_mb=settings.sandbox.memory_mb,
        imports=(*settings.sandbox.allow_import, *program.program_import),
        features=program.feature_dimensions,
        grants=grants,
        **_asking(settings),
    )
    valid_seed(contract.seed, contract, run.initial, saved)
    described = _describe(contract, settings)
    if (native := described["native"]) and contract.suffix != ".py":
        raise BadInput(
            f"a native evaluator calls Python, and {run.initial} is not a .py file: "
            "for other languages define evaluate(program_path), or use --evaluate COMMAND"
        )
    kind = "native" if native else "shinka" if contract.folder.is_shinka else "openevolve"
    return replace(
        _problem(replace(contract, native=native), kind, described["instances"], settings, saved),
        grader_reason=f"{contract.folder.evaluator} {_TELLTALES[kind]}",
        warm_start=described.get("warm_start", False),
    )


def _problem(
    contract: ProgramContract | CommandContract,
    kind: str,
    instances: list[list[str]],
    settings: Settings,
    saved: Inputs | None,
) -> Problem:
    tasks = [Task(task_id=name, query="", context=text) for name, text in instances]
    splits = split(tasks, settings.tasks) if tasks else Splits((Task(task_id="program", query=""),))
    return Problem(
        seed=valid_seed(contract.seed, contract, settings.run.initial, saved),
        contract=contract,
        splits=saved.splits if saved else splits,
        grader=EvaluatorScore(kind, features=settings.program.feature_dimensions),
        description=settings.run.description,
        runtime="evaluator",
        bounded=False,
        roles=("worker",) if contract.models and settings.models.worker_model else (),
        offer=model_offer(settings),
        warning=". Also, ".join(door_warnings(settings) if contract.models else ()),
        parallel_trials=settings.program.parallel_evaluations or _cores(),
        grants=grants_of(settings, saved).flags(),
    )


def _asking(settings: Settings) -> dict[str, Any]:
    """An evaluator gets the gateway's address only if the user allows it a model by name."""
    if not settings.sandbox.allow_model:
        return {}
    return {"models": tuple(allowed_models(settings)), "calls": settings.sandbox.max_calls}


def _read(name: str) -> str:
    """With its own line endings, since frozen text stays byte for byte."""
    file = load_text(Path(name).expanduser(), limit=SEED_BYTES)
    return file.data.decode(file.encoding)


def _folder(evaluator: Path, grants: Grants, settings: Settings) -> Folder:
    load_text(evaluator, limit=SEED_BYTES)
    if evaluator.suffix != ".py":
        raise BadInput(f"{evaluator}: an evaluator is a .py file, whatever the program's language")
    hidden = private_paths(settings)
    if (evaluator.parent / FILE_NAME).exists() or evaluator.parent.resolve() in hidden:
        raise BadInput(f"{evaluator.parent} holds the evaluator, so it cannot hold a run as well")
    launch, redact = settings.program.launch_dir, Redactor(settings.models).text
    try:
        folder = Folder.around(evaluator, hidden, redact)
        if launch:
            return folder.launched_from(Path(launch).resolve(), grants.read, redact)
        return folder
    except TooLarge as error:
        raise BadInput(f"{error}: move the evaluator to a folder of its own") from None
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from None


def _describe(contract: ProgramContract, settings: Settings) -> dict[str, Any]:
    """Load the evaluator once, confined, so that its own faults are not laid on candidates."""

    async def ask() -> dict[str, Any]:
        patient = replace(contract, seconds=max(contract.seconds, _PATIENCE_SECONDS))
        async with Sandbox(require_isolation=settings.sandbox.require_isolation) as sandbox:
            return await patient.describe(sandbox)

    try:
        with ThreadPoolExecutor(1) as pool:  # our caller may be inside an event loop
            return pool.submit(asyncio.run, ask()).result()
    except ChildFailed as failure:
        cause = " ".join(failure.cause.split())
        raise BadInput(f"{settings.program.program_evaluator} cannot be used: {cause}") from None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
