"""`evolver tasks`: how a file was read."""

from __future__ import annotations

from typing import Annotated

import typer

from evolver.cli.options import Given, Json, setting_options
from evolver.cli.output import count, say, say_json, say_table
from evolver.errors import BadInput
from evolver.text.terminal import one_line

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
    from evolver.grading.choose import choose_grader
    from evolver.tasks.reader import read_tasks
    from evolver.tasks.splits import split
    from evolver.tasks.unread import unread_context

    settings = given.settings(tasks=file).tasks
    read = read_tasks(settings)
    splits = split(read.tasks, settings)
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
                for task in read.tasks
            ]
        )
        return
    try:
        grader, reason = choose_grader(read.tasks, settings)
        grading = f"{grader.name} ({reason})"
    except BadInput as error:
        if settings.grader:
            raise
        grading = f"none: {error}"
    no_test = "" if splits.test else "; with no test split, a run gives no verdict"
    say_table(
        [
            ("File", f"{file} ({', '.join(filter(None, (read.format, read.encoding)))})"),
            ("Read", count(len(read.tasks), "task")),
            ("Fields", ", ".join(f"{part}={name}" for part, name in read.fields.items())),
            (
                "Splits",
                ", ".join(f"{len(side):,} {name}" for name, side in sides.items()) + no_test,
            ),
            ("Grader", grading),
        ]
    )
    if warning := unread_context(read.tasks, settings):
        say(f"Warning: {warning}.", err=True)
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
