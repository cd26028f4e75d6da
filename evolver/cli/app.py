"""The table of commands. A command's module is imported only when it is called."""

from __future__ import annotations

import io
import sys
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.main import get_command

from evolver.cli import exits
from evolver.cli.help import Command, Group
from evolver.runs.version import VERSION

# A target is a function, or a `typer.Typer` for a family of subcommands.
COMMANDS = {
    "demo": ("runs:demo", "See a whole run, with no API key."),
    "examples": ("examples:examples", "Write the files that the tutorials use."),
    "evolve": ("runs:evolve", "Evolve a seed on your tasks."),
    "program": ("program:program", "Evolve a plain program against an evaluator."),
    "optimize": ("optimize:app", "Improve a prompt, or the text injected into an agent."),
    "resume": ("runs:resume", "Go on with a stopped run, or extend a finished one."),
    "replay": ("runs:replay", "Run each trial again from the journal, and confirm it."),
    "review": ("review:review", "Answer a run's review, or steer it."),
    "ask": ("outside:ask", "Get the brief for a run's next child, as its architect."),
    "tell": ("outside:tell", "Hand a child to a running search."),
    "new": ("seeds:new", "Write a working seed to edit."),
    "check": ("seeds:check", "Validate a seed without running it."),
    "try": ("trial:try_seed", "Run a seed on tasks, and see what it does."),
    "tasks": ("tasks:tasks", "Show how a task file is read and split."),
    "baselines": ("baselines:baselines", "Compare seeds on your tasks."),
    "infer": ("clbench:infer", "Answer a CL-bench file with a model."),
    "grade": ("clbench:grade", "Grade those answers by their rubrics."),
    "archive": ("archive:app", "Inspect a run's candidates."),
    "explain": ("explain:explain", "Measure what each edit of the champion is worth."),
    "report": ("report:report", "Write a run's report.html again."),
    "ui": ("report:ui", "Watch runs in a browser."),
    "serve": ("serve:serve", "Offer a protocol as an OpenAI-compatible endpoint."),
    "export": ("export:export", "Write a protocol as one file that needs only openai."),
    "knowledge": ("knowledge:app", "Manage a knowledge store."),
    "doctor": ("doctor:doctor", "Check the sandbox, the extras and the endpoints."),
}

_PLAIN: dict[str, Any] = {
    "rich_markup_mode": None,  # rich's help takes longer to import than all the rest
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 100},
}


class _Commands(Group):
    """Lists stand-ins that hold only a summary, and loads the one that is called."""

    def __init__(self, **details: Any) -> None:
        super().__init__(**details)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(Command(name, short_help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, load_command(name) if name else None, rest


def load_command(name: str) -> Any:
    target = resolve_name(f"evolver.cli.{COMMANDS[name][0]}")
    holder = typer.Typer(add_completion=False, **_PLAIN)
    if not isinstance(target, typer.Typer):
        holder.command(name, cls=Command)(target)
        return get_command(holder)
    for member in target.registered_commands:
        member.cls = Command
    holder.add_typer(target, name=name, cls=Group, no_args_is_help=True)
    return typer.main.get_group(holder).commands[name]


def _version(asked: bool) -> None:
    if asked:
        print(f"evolver {VERSION}")
        raise typer.Exit


def _evolver(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Evolve LLM protocols in a sandbox, with proof of the gain.

    Example:
      evolver demo
      evolver evolve naive --tasks tasks.jsonl --worker-model MODEL --base-url URL
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


def run() -> int:
    """Carry out the command line, and return the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app = typer.Typer(**_PLAIN)
    app.callback(cls=_Commands, invoke_without_command=True)(_evolver)
    return exits.status_of(
        lambda: get_command(app).main(prog_name="evolver", standalone_mode=False)
    )
