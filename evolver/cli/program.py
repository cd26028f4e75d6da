"""The command that evolves a plain program."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evolver.cli.options import Given, Json, setting_options
from evolver.cli.output import say
from evolver.cli.runs import DryRun, conclude, start, watch
from evolver.errors import EvolverError
from evolver.problems.program.defaults import config_beside, program_flags, read_either
from evolver.problems.program.openevolve_config import Config
from evolver.settings.models import OFFLINE

if TYPE_CHECKING:
    from evolver.settings.groups import Settings

_FOR_PROTOCOLS = (
    *("tasks", "field", "grader", "metric", "judge_retries", "mode"),
    *("validation", "test", "protocol_timeout", "sandbox_timeout"),
    *("tool", "max_tool_calls", "run", "stay_up"),
)


@setting_options(where=lambda setting: setting.group != "prompt", without=_FOR_PROTOCOLS)
def program(
    given: Given,
    initial: Annotated[
        Path, typer.Argument(metavar="INITIAL", help="The file or the folder to start from.")
    ],
    evaluator: Annotated[
        Path | None,
        typer.Argument(
            metavar="[EVALUATOR]",
            help="A Python file with score() or evaluate(), or one of ShinkaEvolve's.",
        ),
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Evolve a file against its evaluator, or a folder against the command in --evaluate.

    Where a file has EVOLVE-BLOCK-START and EVOLVE-BLOCK-END comments, only their blocks change.
    --config takes our settings or OpenEvolve's, and by default is the config.yaml beside the
    evaluator. With no model, the offline architect edits numbers and formulas.

    Example:
      evolver program examples/circle_packing/initial.py examples/circle_packing/evaluator.py
      evolver program . --files 'src/*.c' --evaluate 'make test bench' --architect-model MODEL
    """
    path = given.config or (evaluator and config_beside(evaluator.expanduser()))
    config = read_either(path, asked_for=bool(given.config)) if path else Config()
    if initial.expanduser().is_dir():
        initial = initial.expanduser().absolute()
    files = {"initial": initial, "program_evaluator": evaluator, "program_config": path}
    flags = program_flags(given.flags | files, config)
    settings = Given(flags, None).settings()
    notices = [f"Settings: {path}"] if path else []
    notices += (f"Warning: {path}: {warning}." for warning in config.warnings)
    outside = settings.architect.outside(settings.models)
    if settings.models.model("architect") == OFFLINE and not outside:
        notices.append("Architect: offline. Give --architect-model to have a model write children.")
    for notice in notices:
        say(notice, err=True)
    if dry_run:
        start(settings, dry_run=True, as_json=as_json)
    else:
        _run(settings, path, as_json)


def _run(settings: Settings, config: Path | None, as_json: bool) -> None:
    from evolver.runs import session

    result = watch(lambda observe: session.start(settings, observe), config)
    conclude(result, as_json)
    if result.best_accuracy is None:
        raise EvolverError("no candidate got a score")
