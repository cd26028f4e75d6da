"""The commands that make a run: demo, evolve, resume and replay."""

from __future__ import annotations

import sys
from collections.abc import Callable, Coroutine
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, RunFolder, setting_options
from evolver.cli.output import say, say_json
from evolver.errors import BadInput, Diverged, RunInterrupted, SeedRejected
from evolver.problems.program.defaults import read_either
from evolver.settings.models import without_credentials
from evolver.settings.run import run_folder
from evolver.settings.schema import catalogue

if TYPE_CHECKING:
    from evolver.engine.progress import Observer
    from evolver.inspection.result import RunResult
    from evolver.settings.groups import Settings

DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check the inputs and forecast the cost; spend nothing.")
]

FOR_APPLICATIONS = ("run", "stay_up", "files", "allow_read", "allow_env", "allow_gpu")
_OWN_RUN = (
    "evolver evolve naive --tasks tasks.jsonl --base-url URL --worker-model MODEL "
    "--budget-tokens 2000000"
)


@setting_options(names=("run_dir", "seed", "generations"), config=False)
def demo(given: Given, as_json: Json = False) -> None:
    """Evolve the naive baseline on invented tasks, with a tiny local model and no API key.

    Example:
      evolver demo --run-dir runs/demo
    """
    from evolver.runs import session
    from evolver.runs.folder import removed_if_unused
    from evolver.tasks.demo import SETTINGS, write_tasks

    folder = run_folder(given.flags.get("run_dir"), "demo-").absolute()
    tasks = folder / "demo_tasks.jsonl"
    own = {"run_dir": folder, "tasks": tasks}
    settings = replace(given, flags=given.flags | own).settings(environment=False, **SETTINGS)

    async def begin(observe: Observer) -> RunResult:
        with removed_if_unused(folder, observe) as observe:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                if not tasks.exists():
                    write_tasks(tasks)
            except OSError as error:
                raise BadInput(f"cannot write to {folder}: {error.strerror}") from None
            return await session.start(settings, observe)

    say(
        "Demo: a tiny local model answers, and code mutations stand in for an LLM architect.",
        err=True,
    )
    conclude(watch(begin, new=True), as_json)
    say(
        f"\nWith your own endpoint and tasks (the key goes in OPENAI_API_KEY):\n  {_OWN_RUN}",
        err=as_json,
    )


@setting_options(
    names=FOR_APPLICATIONS, where=lambda setting: setting.group not in ("program", "prompt")
)
def evolve(
    given: Given,
    seed: Annotated[
        str | None,
        typer.Argument(
            metavar="SEED",
            help="A file, a baseline, or a folder to --run. [default: naive]",
        ),
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Evolve a seed on your tasks, and test the champion against it on a sealed split.

    Example:
      evolver evolve seed.py --tasks tasks.jsonl --base-url URL --worker-model MODEL
      evolver evolve --config run.yaml --budget-usd 5 --dry-run
      evolver evolve my_app --run "python app.py" --tasks tasks.jsonl --worker-model MODEL
    """
    start(given.settings(initial=seed), config=given.config, dry_run=dry_run, as_json=as_json)


@setting_options(where=lambda setting: setting.option.resumable)
def resume(given: Given, folder: RunFolder, as_json: Json = False) -> None:
    """Go on with a stopped run, or take a finished one further under wider limits.

    The run keeps its own settings. Keys come from the environment, or from --config, of which
    nothing else is read.

    Example:
      evolver resume runs/first --generations 20
    """
    from evolver.runs import session

    overrides = overrides_in(given)
    result = watch(lambda observe: session.resume(folder, overrides, observe), given.config)
    conclude(result, as_json)


def replay(folder: RunFolder, as_json: Json = False) -> None:
    """Run each trial again on its journalled calls, with no network, and report any difference.

    Example:
      evolver replay runs/first
    """
    from evolver.runs import session

    try:
        result = watch(lambda observe: session.replay(folder, observe), resumable=False)
    except Diverged as difference:
        raise Diverged(f"the replay differs: {difference}") from difference
    conclude(result, as_json)
    say("The replay matches the journal.", err=as_json, colour="green")


def start(
    settings: Settings, *, config: Path | None = None, dry_run: bool = False, as_json: bool = False
) -> None:
    """A new run of any kind, from its forecast to its summary."""
    from evolver.runs import session

    if dry_run:
        _forecast(settings, as_json)
    else:
        conclude(watch(lambda observe: session.start(settings, observe), config, new=True), as_json)


def _forecast(settings: Settings, as_json: bool) -> None:
    from archive.usage import Usage
    from evolver.cli.display import forecast_lines
    from evolver.runs.forecast import forecast_run

    with redirect_stdout(sys.stderr):  # a user's grader may print as it loads
        forecast = forecast_run(settings)
    for line in (*forecast_lines(forecast), "Nothing was spent."):
        say(line, err=as_json)
    if as_json:
        say_json(
            {
                name: part.to_json() if isinstance(part, Usage) else part
                for name, part in vars(forecast).items()
            }
        )


def watch(
    begin: Callable[[Observer], Coroutine[Any, Any, RunResult]],
    config: Path | None = None,
    *,
    resumable: bool = True,
    new: bool = False,
) -> RunResult:
    from evolver.cli.display import Display
    from evolver.inspection.state import START_AGAIN, command_for

    display = Display()
    keys = ["--config", str(config.absolute())] if config and _secrets_in(config) else []

    def last_words() -> str:
        display.close()
        if not (resumable and display.opened and display.opened.folder.exists()):
            return ""
        command = command_for("resume", display.opened.folder.absolute(), *keys)
        return f"Progress is saved. Go on with: {command}"

    try:
        return wait_for(begin(display), last_words)
    except (Diverged, SeedRejected):
        raise  # resuming would only meet it again
    except BaseException as stop:
        # A resumed run keeps its models, so resuming cannot mend a misspelt one.
        unstarted = new and isinstance(stop, RunInterrupted) and not display.begun
        stop.add_note(START_AGAIN if unstarted else last_words())
        raise
    finally:
        display.close()


def overrides_in(given: Given) -> dict[str, Any]:
    """For a run that has begun: the flags, and the secrets of a config file."""
    overrides = _secrets_in(given.config) | given.flags
    Given(overrides, None).settings(environment=False)  # refuse a bad flag before the folder opens
    return overrides


def _secrets_in(config: Path | None) -> dict[str, Any]:
    """What a config file holds that a run does not save."""
    return {
        name: value
        for name, value in (read_either(config).values if config else {}).items()
        if catalogue()[name].option.secret
        or (name.endswith("_url") and value and value != without_credentials(value))
    }


def conclude(result: RunResult, as_json: bool) -> None:
    from evolver.cli.summary import say_result

    if as_json:
        say_json(result.to_json())
    else:
        say_result(result)
