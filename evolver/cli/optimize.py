"""`evolver optimize`: improve a prompt, the text injected into it, or both."""

from __future__ import annotations

import shlex
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, setting_options
from evolver.cli.output import say, say_json, without_prices
from evolver.cli.runs import DryRun, start
from evolver.errors import BadInput
from evolver.text.numbers import cost

if TYPE_CHECKING:
    from pathlib import Path

    from evolver.engine.progress import Observer
    from evolver.runs.optimize.phases import What
    from evolver.runs.optimize.result import OptimizationResult
    from evolver.settings.groups import Settings

PromptFile = Annotated[
    str | None, typer.Argument(metavar="PROMPT", help="The prompt's file. It is never modified.")
]
MoreFiles = Annotated[
    list[str] | None, typer.Argument(metavar="[PROMPT]...", help="More prompts of the same agent.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in --run-dir.")]

_EXAMPLE = "--tasks tasks.jsonl --base-url URL --worker-model MODEL"
_COMMANDS: dict[What, str] = {
    "prompt": "Improve a prompt file, within the sections that may change.",
    "inject": "Improve the text that is injected into a fixed prompt at run time.",
    "combined": "Improve the prompt, then the injected text, under one budget.",
}

app = typer.Typer(
    help="Improve a prompt, or the text injected into an agent.\n\n"
    f"Example:\n  evolver optimize prompt system.md {_EXAMPLE}"
)


def _add_command(what: What, summary: str) -> None:
    def command(
        given: Given,
        prompt: PromptFile = None,
        more: MoreFiles = None,
        resume: Resume = False,
        dry_run: DryRun = False,
        as_json: Json = False,
    ) -> None:
        from evolver.runs.optimize.phases import planned
        from evolver.settings.run import run_folder

        settings = given.settings(initial=prompt, more_prompts=more or None)
        if resume and not settings.run.run_dir:
            raise BadInput("--resume needs the run's --run-dir")
        folder = run_folder(settings.run.run_dir).absolute()
        if not dry_run:
            _conclude(_watch(what, settings, folder, resume), as_json)
            return
        *earlier, last = planned(what, settings, folder)
        for phase in earlier:
            with redirect_stdout(sys.stderr if as_json else sys.stdout):
                start(phase, dry_run=True)
        start(last, dry_run=True, as_json=as_json)

    command.__doc__ = f"{summary}\n\nExample:\n  evolver optimize {what} system.md {_EXAMPLE}"
    with_options = setting_options(
        names=("allow_model",),
        where=lambda setting: setting.group not in ("program", "sandbox", "cluster"),
        without=("mode", *(("sections",) if what == "inject" else ())),
    )
    app.command(what)(with_options(command))


def _watch(what: What, settings: Settings, folder: Path, resume: bool) -> OptimizationResult:
    from evolver.cli.display import Display
    from evolver.runs.optimize.phases import run_phases

    displays: list[Display] = []

    def close() -> None:
        for display in displays:
            display.close()

    def observer(phase: Settings) -> Observer:
        close()
        if what == "combined":
            say(f"Phase: {phase.prompt.prompt_target}", err=True)
        displays.append(Display())
        return displays[-1]

    def last_words() -> str:
        close()
        again = f"repeat the command with --resume --run-dir {shlex.quote(str(folder))}"
        return f"Progress is saved. To go on, {again}" * any(d.opened for d in displays)

    try:
        return wait_for(run_phases(what, settings, folder, observer, resume=resume), last_words)
    except BaseException as stop:
        stop.add_note(last_words())
        raise
    finally:
        close()


def _conclude(result: OptimizationResult, as_json: bool) -> None:
    from evolver.cli.summary import say_result

    if as_json:
        say_json(result.to_json())
    else:
        for phase in result.phases:
            say_result(phase.run)
        if len(result.phases) > 1 or result.skipped:
            left_out = sorted({model for phase in result.phases for model in phase.run.unpriced})
            say(f"\nIn all    {cost(result.usage)}{without_prices(left_out)}")
    if result.skipped:
        say(f"Warning: {result.skipped}.", err=True, colour="yellow")


for _what, _summary in _COMMANDS.items():
    _add_command(_what, _summary)
