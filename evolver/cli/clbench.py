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
from evolver.cli.output import say, say_json, say_table, without_prices
from evolver.errors import BadInput
from evolver.settings.models import is_local
from evolver.text.numbers import cost, count, score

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


@setting_options(
    names=(*_SHARED, "worker_max_tokens", "worker_reasoning_effort", "worker_extra_body"),
    defaults={"worker_max_tokens": 65_536},  # as in CL-bench's own script
)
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
    # A bare model runs at its provider's temperature. The local one has none of its own.
    step = partial(clbench.answer, 0.0 if is_local(settings.models.worker_model) else None)
    spent = wait_for(_fill(settings, ("worker",), file, items, step))
    rows = file.rows_for(items)
    failed, cut_off = (sum(mark in row for row in rows) for mark in ("error", "cut_off"))
    if cut_off:
        say(
            f"{cut_off:,} of the replies were cut off at the output cap, and are graded as they "
            "are. For whole ones, raise --worker-max-tokens and choose another --output.",
            err=True,
            colour="yellow",
        )
    if as_json:
        counts = {"records": len(items), "failed": failed, "cut_off": cut_off}
        say_json({"output": str(file.path), **counts})
    else:
        counted = f"{failed} refused; {cut_off} cut off"
        say(f"{count(len(items), 'record')} in {file.path}; {counted}; {spent}")


@setting_options(
    names=(*_SHARED, "judge_model", "judge_max_tokens", "judge_reasoning_effort", "grader")
)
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
    spent = wait_for(_fill(settings, grader.roles, file, items, partial(clbench.grade, grader)))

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
    say(f"\nWritten to {file.path}; {ungraded} ungraded, scored 0; {spent}")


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
) -> str:
    """Returns what it cost."""
    import asyncio

    from archive.journal import Journal
    from evolver.models.gateway import Gateway
    from evolver.models.meter import Meter
    from evolver.models.prices import unpriced

    pending = file.pending(items)
    say(f"{len(pending):,} of {count(len(items), 'record')} to do.", err=True)
    if not pending:
        return cost(Usage())
    with Journal.in_memory() as journal:
        notify = partial(say, err=True)
        gateway = Gateway(settings.models, journal.calls, budget=settings.budget, notify=notify)

        async def metered(item: Item) -> Row:
            row = await step(item, Meter(gateway, item.task.digest))
            if (done := len(file.rows) + 1) % 50 == 0:
                notify(f"{done:,} written")
            return row

        filling = None
        try:
            async with gateway:
                for role in cast("Sequence[Role]", roles):
                    await gateway.check(role)
                workers = settings.models.concurrency
                filling = asyncio.ensure_future(file.fill(pending, metered, workers))
                await asyncio.shield(filling)
        finally:
            if filling:  # after Ctrl-C, the replies that have landed are still to be written
                await asyncio.wait([asyncio.gather(filling, return_exceptions=True)], timeout=0.5)
        left_out = unpriced(journal.calls, settings.models.price)
        return cost(gateway.ledger.spent) + without_prices(left_out)
