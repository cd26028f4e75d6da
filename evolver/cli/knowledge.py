"""`evolver knowledge`: look into a store, add ideas to it, and review its skills."""

from __future__ import annotations

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, setting_options
from evolver.cli.output import say, say_json, say_table
from evolver.errors import BadInput, EvolverError
from evolver.text.numbers import count
from evolver.text.terminal import one_line

if TYPE_CHECKING:
    from evolver.knowledge.record import Record, Status
    from evolver.knowledge.store import Store
    from evolver.models.vectors import Embedding

Location = Annotated[str, typer.Argument(metavar="FILE_OR_URL", help="A knowledge store.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="The start of a record's id.")]
OfKind = Annotated[Literal["idea", "skill", "case"] | None, typer.Option(help="Only this kind.")]
OfStatus = Annotated[
    Literal["pending_review", "approved", "auto_approved", "rejected"] | None,
    typer.Option(help="Only this status."),
]

_EMBEDDING = ("embedding_model", "embedding_base_url", "base_url")
_DRAWING = (
    *("architect_model", "architect_base_url", "budget_tokens", "budget_usd", "price"),
    *("min_quality", "auto_approve"),
)
_SUMMARY = 70

app = typer.Typer(help="Manage a knowledge store.\n\nExample:\n  evolver knowledge list team.db")
_plain = setting_options(names=("organisation",))
_embedding = setting_options(names=("organisation", *_EMBEDDING))
_drawing = setting_options(names=("organisation", *_EMBEDDING, *_DRAWING))


@app.command("list")
@_plain
def list_records(
    given: Given,
    location: Location,
    kind: OfKind = None,
    status: OfStatus = None,
    as_json: Json = False,
) -> None:
    """List the records, the oldest first.

    Example:
      evolver knowledge list team.db --status pending_review
    """
    from evolver.knowledge.store import KINDS, STATUSES

    with _open(given, location) as store:
        records = store.records([kind] if kind else KINDS, [status] if status else STATUSES)
    _say_records(records, as_json)


@app.command()
@_plain
def show(
    given: Given,
    location: Location,
    id: Annotated[str, typer.Argument(metavar="ID", help="The start of a record's id.")],
    as_json: Json = False,
) -> None:
    """Print one record in full.

    Example:
      evolver knowledge show team.db 3fa9
    """
    with _open(given, location) as store:
        shown = store.get(id).shown()
    if as_json:
        say_json(shown)
        return
    provenance, data = shown.pop("provenance"), shown.pop("data")
    for name, value in (*shown.items(), *provenance.items(), *data.items()):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if value not in (None, "", [], {}):
            indented = text.rstrip("\n").replace("\n", "\n    ")
            say(f"{name}:\n    {indented}" if "\n" in indented else f"{name}: {indented}")


@app.command()
@_embedding
def search(
    given: Given,
    location: Location,
    query: Annotated[str, typer.Argument(metavar="TEXT", help="A problem, in words.")],
    kind: OfKind = None,
    status: OfStatus = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="The most.")] = 10,
    as_json: Json = False,
) -> None:
    """Find the nearest records. By default only approved ones, as a run would.

    Example:
      evolver knowledge search team.db "the answer ignores a later amendment"
    """
    from evolver.knowledge.record import KEY_CHARS, USABLE
    from evolver.knowledge.store import KINDS

    if not query.strip():
        raise BadInput("the text to search for is empty")
    with _open(given, location) as store:
        hits = []
        if store.embedder():
            [vector] = wait_for(_embed(given, store, [query[:KEY_CHARS]]))
            kinds, statuses = [kind] if kind else KINDS, [status] if status else USABLE
            hits = store.search(vector, kinds=kinds, statuses=statuses, limit=limit)
    if as_json:
        say_json([{**hit.record.shown(), "similarity": round(hit.similarity, 4)} for hit in hits])
    elif not hits:
        say(f"The store holds no {status or 'approved'} {kind or 'record'}.", err=True)
    else:
        say_table((f"{hit.similarity:.2f}", *_row(hit.record)) for hit in hits)


@app.command()
@_embedding
def add(
    given: Given,
    location: Location,
    file: Annotated[str, typer.Argument(metavar="IDEAS", help="A JSON file of ideas.")],
    as_json: Json = False,
) -> None:
    """Add ideas, and create the store if need be. Those that it holds are left as they are.

    Example:
      evolver knowledge add team.db ideas.json
    """
    from evolver.knowledge.ideas import read_ideas

    ideas = {idea.id: idea for idea in read_ideas(file)}
    with _open(given, location, create=True) as store:
        known = [record.id for record in store.records(["idea"]) if ideas.pop(record.id, None)]
        texts = [idea.key_text for idea in ideas.values()]
        vectors = wait_for(_embed(given, store, texts)) if texts else []
        pairs = zip(ideas.values(), vectors, strict=True)
        added = store.add(replace(idea, embedding=vector) for idea, vector in pairs)
    if as_json:
        say_json({"added": added, "known": known})
    else:
        say(f"Added {count(len(added), 'idea')}; the store already held {len(known):,}.")


@app.command()
@_plain
def approve(given: Given, location: Location, ids: Ids, as_json: Json = False) -> None:
    """Let runs use these records.

    Example:
      evolver knowledge approve team.db 3fa9 b07c
    """
    _review(given, location, ids, "approved", as_json)


@app.command()
@_plain
def reject(given: Given, location: Location, ids: Ids, as_json: Json = False) -> None:
    """Keep these records from later runs. They stay in the store, so that they do not return.

    Example:
      evolver knowledge reject team.db 3fa9
    """
    _review(given, location, ids, "rejected", as_json)


@app.command()
@_plain
def log(given: Given, location: Location, as_json: Json = False) -> None:
    """Show what became of each attempt to draw a skill.

    Example:
      evolver knowledge log team.db
    """
    with _open(given, location) as store:
        entries = store.log_entries()
    if as_json:
        say_json([entry._asdict() for entry in entries])
    elif not entries:
        say("No attempt to draw a skill is logged.", err=True)
    else:
        say_table((f"{datetime.fromtimestamp(at):%F %T}", *rest) for *rest, at in entries)


@app.command()
@_drawing
def drain(
    given: Given,
    location: Location,
    retry: Annotated[
        bool, typer.Option("--retry", help="Also work that failed, or that another has taken.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Draw the skills that wait in the backlog, such as those that a run had no budget for.

    The exit status is 1 if some still wait.

    Example:
      evolver knowledge drain team.db --architect-model gpt-5-mini --budget-usd 0.50
    """
    from evolver.knowledge.skills.backlog import Backlog

    with _open(given, location) as store:
        backlog, known = Backlog(store), {skill.id for skill in store.records(["skill"])}
        if retry:
            backlog.release()
        if backlog.size():
            wait_for(_drain(given, location))
        added = [skill.id for skill in store.records(["skill"]) if skill.id not in known]
        waiting = backlog.size()
    if as_json:
        say_json({"added": added, "waiting": waiting})
    else:
        say(f"Added {count(len(added), 'skill')}; the backlog holds {waiting:,}.")
    if waiting:
        say("`evolver knowledge log` says why; --retry takes all of it up at once.", err=True)
        raise typer.Exit(1)


class _Warnings(logging.Handler):
    """What the skill engine logs, in one line and with no traceback."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        cause = f": {error}" if isinstance(error, EvolverError) else ""
        say(f"warning: {one_line(record.getMessage() + cause)}", err=True)


async def _drain(given: Given, location: str) -> None:
    from evolver.knowledge.skills.engine import engine_for

    logger, handler = logging.getLogger("evolver.knowledge"), _Warnings(logging.WARNING)
    logger.addHandler(handler)
    try:
        async with engine_for(given.settings(knowledge=location)):
            pass  # leaving it drains
    finally:
        logger.removeHandler(handler)


def _open(given: Given, location: str, *, create: bool = False) -> Store:
    from evolver.knowledge.location import open_store

    return open_store(given.settings(knowledge=location).knowledge, create=create)


async def _embed(given: Given, store: Store, texts: Sequence[str]) -> list[Embedding]:
    from evolver.knowledge.model import open_models

    async with open_models(store, given.settings(), lambda text: say(text, err=True)) as models:
        return await models.embed(texts)


def _review(given: Given, location: str, ids: list[str], status: Status, as_json: bool) -> None:
    with _open(given, location) as store:
        _say_records(store.set_status(ids, status), as_json)


def _say_records(records: Sequence[Record], as_json: bool) -> None:
    if as_json:
        say_json([record.shown() for record in records])
    else:
        say_table([("ID", "Kind", "Status", "Summary"), *map(_row, records)])


def _row(record: Record) -> tuple[str, ...]:
    summary = one_line(f"{record.name}: {record.description}", _SUMMARY)
    return record.id, record.kind, record.status, summary
