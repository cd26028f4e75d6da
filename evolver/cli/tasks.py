"""`evolver tasks`: how a file was read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, setting_options
from evolver.cli.output import say, say_json, say_table
from evolver.errors import BadInput
from evolver.text.numbers import count
from evolver.text.terminal import one_line

if TYPE_CHECKING:
    from evolver.settings.tasks import TaskSettings
    from evolver.tasks.reader import TaskFile
    from evolver.tasks.task import Task

_SAMPLES = 3


@setting_options(groups=("tasks",), without=("tasks", "judge_retries"))
def tasks(
    given: Given,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A task file.")],
    as_json: Json = False,
) -> None:
    """Show how a task file is read, split and graded. No model is called.

    Example:
      evolver tasks questions.csv --field query=Question --field answer="Best Answer"
    """
    from evolver.tasks.sources import read_sources, split_sources
    from evolver.trials.holdout import describe_power

    settings = given.settings(tasks=file).tasks
    files = read_sources(settings)
    splits = split_sources(files, settings)
    every = [task for read in files.values() for task in read.tasks]
    for warning in splits.warnings:
        say(f"Warning: {warning}.", err=True)
    sides = {"train": splits.train, "validation": splits.validation, "test": splits.test}
    if as_json:
        side_of = {task: name for name, side in sides.items() for task in side}
        say_json(
            [
                {
                    "task_id": task.task_id,
                    "context": task.context,
                    "query": task.query,
                    "answer": task.answers[0] if task.answers else None,
                    "answers": task.answers,
                    "rubrics": task.rubrics,
                    "category": task.category,
                    "split": side_of[task],
                }
                for task in every
            ]
        )
        return
    grading = _grading(every, settings)
    no_test = "" if splits.test else "; with no test split, a run gives no verdict"
    say_table(
        [
            *(
                _file_row(source, file if source == "tasks" else getattr(settings, source), read)
                for source, read in files.items()
            ),
            ("Read", count(len(every), "task")),
            ("Fields", ", ".join(f"{part}={name}" for part, name in files["tasks"].fields.items())),
            (
                "Splits",
                ", ".join(f"{len(side):,} {name}" for name, side in sides.items()) + no_test,
            ),
            ("Grader", grading),
        ]
    )
    if splits.test:
        groups = ([task.group for task in some] for some in (splits.test, every))
        power = describe_power(*groups, metric=settings.metric)
        say(f"\n{power}.")
    for task in splits.train[:_SAMPLES]:  # never the sealed ones
        parts = {
            "task": task.task_id,
            "context": task.context,
            "query": task.query,
            "answer": " | ".join(task.answers),
            "rubrics": " | ".join(task.rubrics),
        }
        say()
        say_table((name, one_line(text, 88)) for name, text in parts.items() if text)


def _grading(every: list[Task], settings: TaskSettings) -> str:
    """Names the grader, and warns of gold answers that it would not accept."""
    from evolver.grading.checks import grading_warnings
    from evolver.grading.choose import choose_grader

    try:
        grader, reason = choose_grader(every, settings)
    except BadInput as error:
        if settings.grader:
            raise
        return f"none: {error}"
    for warning in wait_for(grading_warnings(grader, every)):
        say(f"Warning: {warning}.", err=True)
    return f"{grader.name} ({reason})"


def _file_row(source: str, name: str, read: TaskFile) -> tuple[str, str]:
    title = "File" if source == "tasks" else source.title()
    return title, f"{name} ({', '.join(filter(None, (read.format, read.encoding)))})"
