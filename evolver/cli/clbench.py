"""`evolver infer` and `evolver grade`, with CL-bench's flags."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from archive.usage import Usage
from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, MaxSamples, setting_options
from evolver.cli.output import cost, count, say, say_json, say_table, score
from evolver.errors import BadInput

if TYPE_CHECKING:
    from evolver.grading.clbench import Item, Output, Row
    from evolver.models.meter import Meter
    from evolver.models.request import Role
    from evolver.settings.groups import Settings

Input = Annotated[Path, typer.Option("--input", metavar="FILE", help="The records to read.")]
OutputFile = Annotated[
    Path | None, typer.Option("--output", metavar="FILE", help="JSONL to write, or to go on with.")
]
ApiKey = Annotated[
    str | None, typer.Option(metavar="KEY", help="Other users can see it: prefer OPENAI_API_KEY.")
]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Requests at once.")]
Retries = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Times to ask again after an unusable reply.")
]

_SHARED = ("base_url", "budget_tokens", "budget_usd", "price", "request_timeout", "outage_timeout")


@setting_options(names=(*_SHARED, "worker_max_tokens"))
def infer(
    given: Given,
    source: Input,
    model: Annotated[str | None, typer.Option(help="The model that answers.")] = None,
    output: OutputFile = None,
    api_key: ApiKey = None,
    workers: Workers = None,
    max_samples: MaxSamples = None,
    as_json: Json = False,
) -> None:
    """Answer each record of a CL-bench file with a bare model. Run it again to resume.

    The default output is outputs/MODEL.jsonl.

    Example:
      evolver infer --model MODEL --input CL-bench.jsonl --workers 8
    """
    from evolver.grading import clbench

    settings = given.settings(worker_model=model, api_key=api_key, concurrency=workers)
    if not settings.models.worker_model:
        raise BadInput("no model to answer with: give --model")
    name = re.sub(r"[^\w.-]", "_", settings.models.worker_model)
    items = clbench.read_items(source, max_samples, answered=False)
    stamp = {"answered_by": settings.models.worker_model}
    file = _open(output or Path("outputs", f"{name}.jsonl"), source, "model_output", stamp)
    usage = wait_for(_fill(settings, ("worker",), file, items, clbench.answer))
    failed = sum("error" in row for row in file.rows_for(items))
    if as_json:
        say_json({"output": str(file.path), "records": len(items), "failed": failed})
    else:
        say(f"{count(len(items), 'record')} in {file.path}; {failed} refused; {cost(usage)}")


@setting_options(names=(*_SHARED, "judge_model", "judge_max_tokens", "grader"))
def grade(
    given: Given,
    source: Input,
    output: OutputFile = None,
    api_key: ApiKey = None,
    workers: Workers = None,
    max_samples: MaxSamples = None,
    max_retries: Retries = None,
    as_json: Json = False,
) -> None:
    """Grade what `evolver infer` wrote, and print the solving rate. Run it again to resume.

    The default output is INPUT_graded.jsonl.

    Example:
      evolver grade --input outputs/MODEL.jsonl --judge-model MODEL
    """
    from evolver.grading import clbench
    from evolver.grading.choose import choose_grader

    settings = given.settings(api_key=api_key, concurrency=workers, judge_retries=max_retries)
    items = clbench.read_items(source, max_samples, answered=True)
    grader, reason = choose_grader([item.task for item in items], settings.tasks)
    say(f"Grader: {grader.name} ({reason}).", err=True)
    models = (settings.models.model(role) or "" for role in grader.roles)
    stamp = {"graded_by": " ".join((grader.name, *models))}
    file = _open(output or source.with_name(f"{source.stem}_graded.jsonl"), source, "score", stamp)
    usage = wait_for(_fill(settings, grader.roles, file, items, partial(clbench.grade, grader)))

    rows = file.rows_for(items)
    rates = clbench.solving_rates(items, rows)
    solved = sum(solved for solved, _ in rates.values())
    ungraded = sum(not row.get("graded", True) for row in rows)
    if as_json:
        by_category = {name: part / whole for name, (part, whole) in rates.items()}
        totals = {"records": len(rows), "ungraded": ungraded, "solving_rate": solved / len(rows)}
        say_json({"output": str(file.path), **totals, "by_category": by_category})
        return
    lines = [*((name, *rate) for name, rate in rates.items() if name), ("all", solved, len(rows))]
    say_table(
        [
            ("category", "solved", "records", "solving rate"),
            *((name, part, whole, score(part / whole)) for name, part, whole in lines),
        ]
    )
    say(f"\nWritten to {file.path}; {ungraded} ungraded, scored 0; {cost(usage)}")


def _open(path: Path, source: Path, added: str, stamp: dict[str, str]) -> Output:
    from evolver.grading.clbench import Output

    if path.is_dir() or (path.exists() and path.samefile(source)):
        raise BadInput(f"--output {path} must be a file, and another one than --input")
    return Output(path, added, stamp)


async def _fill(
    settings: Settings,
    roles: Sequence[str],
    file: Output,
    items: Sequence[Item],
    step: Callable[[Item, Meter], Awaitable[Row]],
) -> Usage:
    from archive.journal import Journal
    from evolver.models.gateway import Gateway
    from evolver.models.meter import Meter

    pending = file.pending(items)
    say(f"{len(pending):,} of {count(len(items), 'record')} to do.", err=True)
    if not pending:
        return Usage()
    with Journal.in_memory() as journal:
        notify = partial(say, err=True)
        gateway = Gateway(settings.models, journal.calls, budget=settings.budget, notify=notify)
        async with gateway:
            for role in cast("Sequence[Role]", roles):
                await gateway.check(role)

            async def metered(item: Item) -> Row:
                row = await step(item, Meter(gateway, item.task.digest))
                if (done := len(file.rows) + 1) % 50 == 0:
                    notify(f"{done:,} written")
                return row

            await file.fill(pending, metered, settings.models.concurrency)
        return gateway.ledger.spent
