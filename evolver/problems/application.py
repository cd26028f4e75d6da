"""An application's folder on a set of tasks: its prompts and its code evolve."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import PurePosixPath

from evolver.errors import BadInput
from evolver.grading.choose import choose_grader
from evolver.grading.failures.analyst import FailureAnalyst
from evolver.problems.folder import FolderExport, open_folder
from evolver.problems.inputs import leak_flags, load_splits, valid_seed
from evolver.problems.offer import door_warnings, model_offer
from evolver.settings.groups import Settings
from evolver.settings.run import SandboxSettings
from evolver.tasks.sources import task_files
from evolver.trials.problem import Inputs, Problem
from loaders.folders.application import ApplicationContract
from loaders.folders.snapshot import Snapshot
from loaders.programs.regions import START

_MEMORY_MB = 4096  # frameworks need more than protocols do
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".go", ".java", ".sh")
_TEMPLATES = (".prompt", ".prompty", ".j2", ".jinja", ".jinja2", ".tmpl", ".mustache", ".hbs")
_TEXTS = (".txt", ".md", ".yaml", ".yml")
_MOST_NAMED = 12
_PROMPT_BYTES = 20_000
_NO_PART_OF_IT = re.compile(
    r"(?i)(^|/)\.|(^|[/_.-])(tests?|specs?|conftest|setup|data|corpus|docs?|documents|knowledge|"
    r"requirements|readme)([/_.-]|$)"
)


def load(settings: Settings, saved: Inputs | None) -> Problem:
    run, program, sandbox = settings.run, settings.program, settings.sandbox
    if not (command := (program.run or "").strip()) or not run.initial:
        raise BadInput(
            "an application needs its folder and a command: FOLDER --run 'python app.py'"
        )
    if sandbox.tool or run.mode:
        raise BadInput("--tool and --mode are for protocols; an application brings its own code")
    if not settings.models.worker_model:
        raise BadInput("name the model that the application calls with --worker-model")
    if sandbox.memory_mb == SandboxSettings.memory_mb:
        settings = replace(settings, sandbox=replace(sandbox, memory_mb=_MEMORY_MB))
    hidden = [str(path) for path in task_files(settings.tasks)]
    stored = saved if saved and saved.stored else None  # else only the tasks are given
    opened = open_folder(settings, stored, command, sandbox.protocol_timeout, hidden, _likely_files)
    offer = model_offer(settings)
    contract = ApplicationContract(
        **opened.parts, models=tuple(offer.models), calls=sandbox.max_calls, stay_up=program.stay_up
    )
    seed = valid_seed(contract.seed, contract, run.initial, saved)
    splits = load_splits(settings, saved)
    warnings = [*door_warnings(settings), *opened.warnings, *splits.warnings]
    if not (stored or contract.globs or contract.only or START in seed):
        names = list(contract.files(seed))
        listed = ", ".join(names[:_MOST_NAMED]) + ", …" * (len(names) > _MOST_NAMED)
        warnings.append(f"no --files is given, so these evolve: {listed}")
    grader, reason = choose_grader(splits.all, settings.tasks)
    return Problem(
        seed=seed,
        contract=contract,
        splits=splits,
        grader=grader,
        grader_reason=reason,
        analyst=FailureAnalyst(settings.analysis, run.seed),
        description=run.description,
        warning=". Also, ".join(warnings),
        offer=offer,
        runtime="agent",
        flags=leak_flags(seed, splits.train),
        references=contract.references(),
        grants=contract.workspace.grants.flags(),
        trial_run=True,
        export=FolderExport(contract),
    )


def _likely_files(snapshot: Snapshot) -> list[str]:
    """Its code and its prompts, but not its tests or the documents that it searches."""
    files = {
        PurePosixPath(path): entry.data
        for path, entry in snapshot.entries.items()
        if entry.is_file and entry.data and not _NO_PART_OF_IT.search(path)
    }
    code = b"".join(data for path, data in files.items() if path.suffix in _CODE)

    def is_prompt(path: PurePosixPath) -> bool:
        is_named = "prompt" in str(path).lower() or path.name.encode() in code
        return path.suffix in _TEXTS and is_named and len(files[path]) <= _PROMPT_BYTES

    return [str(p) for p in files if p.suffix in (*_CODE, *_TEMPLATES) or is_prompt(p)]
