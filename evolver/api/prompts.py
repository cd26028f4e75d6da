"""Optimise a prompt from a script."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, get_args

from archive.database import FILE_NAME
from evolver.api.runs import File, run_to_end, take_records
from evolver.engine.progress import Observer
from evolver.errors import BadInput
from evolver.grading.lent import lent_name
from evolver.inspection.result import RunResult
from evolver.problems.inputs import SEED_BYTES
from evolver.problems.prompt.function import lend
from evolver.runs.optimize.phases import What, run_phases
from evolver.runs.optimize.result import OptimizationResult
from evolver.settings.merge import resolve
from evolver.settings.run import run_folder
from evolver.tasks.memory import in_memory
from evolver.text.files import read_text


def optimize(
    what: What,
    prompt: File | Mapping[str, File] | None = None,
    tasks: File | Iterable[Mapping[str, Any]] | None = None,
    *,
    agent: str | Sequence[File] | Callable[..., Any] | None = None,
    resume: bool = False,
    config: File | None = None,
    observe: Observer | None = None,
    **settings: Any,
) -> OptimizationResult:
    """Improve a prompt, the text injected into it, or both. Blocks; raises `EvolverError`.

    `prompt` is a file, or text with a space or a line break in it, or several of these by
    name. `tasks` is a file or records.
    `agent` is a function, a command's arguments or what `--agent` takes. `settings` are the
    command's flags. To go on with a run, repeat the call with `resume=True`.
    """
    if what not in get_args(What):
        raise BadInput(f"cannot optimize {what!r:.60}: choose prompt, inject or combined")
    config_file = Path(config) if config else None
    if callable(grader := settings.get("grader")):
        settings["grader"] = lent_name(grader)
    sources = settings | {"tasks": tasks}
    records = take_records(sources)
    folder = run_folder(resolve(sources, config=config_file).run.run_dir).absolute()
    if isinstance(prompt, Mapping):
        prompt, *sources["more_prompts"] = _named_files(prompt, folder / "input")
    if isinstance(prompt, str) and len(prompt.split()) > 1 and not os.path.isfile(prompt):
        prompt = _as_file(folder / "input" / "prompt.txt", prompt)
    for source, given in records.items():
        sources[source] = _as_file(folder / "input" / f"{source}.jsonl", _lines(given, source))
    if isinstance(agent, Sequence) and not isinstance(agent, str):
        agent = shlex.join(map(str, agent))
    results: list[OptimizationResult] = []

    with lend(agent) if callable(agent) else nullcontext(agent) as name:
        merged = resolve(sources | {"initial": prompt, "agent": name}, config=config_file)

        async def work(watch: Observer) -> RunResult:
            results.append(await run_phases(what, merged, folder, lambda _: watch, resume=resume))
            return results[0].phases[-1].run

        try:
            run_to_end(work, observe, grader)
        except BaseException as stop:
            if getattr(stop, "__notes__", None):  # `evolver.resume` knows one phase and no function
                stop.__notes__[-1] = f"To go on, add resume=True, run_dir={str(folder)!r}."
            raise
    return results[0]


def _named_files(prompts: Mapping[str, File], folder: Path) -> list[str]:
    if len(prompts) < 2 or not all(re.fullmatch(r"\w[\w-]*", str(name)) for name in prompts):
        raise BadInput("give two or more prompts, each under a name of letters, digits, _ and -")
    files = []
    for name, given in prompts.items():
        is_file = not isinstance(given, str) or os.path.isfile(given)
        text = read_text(given, limit=SEED_BYTES) if is_file else str(given)
        suffix = Path(given).suffix if is_file else ""
        files.append(str(_as_file(folder / f"{name}{suffix or '.txt'}", text)))
    return files


def _lines(records: Iterable[Mapping[str, Any]], source: str) -> str:
    try:
        return "".join(json.dumps(record.data) + "\n" for record in in_memory(records, source))
    except (TypeError, ValueError) as error:
        raise BadInput(f"{source} must be a file or records of JSON data: {error}") from None


def _as_file(path: Path, text: str) -> Path:
    """In the run's folder, so that resume and replay find it."""
    data, folder = text.encode(errors="replace"), path.parent.parent
    in_use = (folder / FILE_NAME).exists() or (folder / "prompt" / FILE_NAME).exists()
    try:
        if in_use and path.exists() and path.read_bytes() != data:
            raise BadInput(f"{folder} holds a run with another {path.name}: choose another run_dir")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    return path
