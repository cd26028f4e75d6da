"""`evolver archive`: a run's candidates, read from its journal, also while the run goes on."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import evolver
from archive.hashing import short
from archive.lineage import dot, mermaid
from evolver.cli import archive_text as text
from evolver.cli.options import Json, RunFolder
from evolver.cli.output import say, say_json
from evolver.errors import BadInput
from evolver.text.numbers import count
from evolver.text.terminal import one_line

if TYPE_CHECKING:
    from evolver.inspection.run import Run
    from evolver.inspection.scores import Row

_NAME = "The start of a hash, `best` or `seed`."
Sha = Annotated[str, typer.Argument(metavar="SHA", help=_NAME)]
OptionalSha = Annotated[str | None, typer.Argument(metavar="SHA", help=_NAME)]

Order = Literal["commit", "score", "gain", "fitness", "tasks", "visits", "tokens"]
_COLUMNS = {"visits": "visit_count"}

app = typer.Typer(help="Inspect a run's candidates.\n\nExample:\n  evolver archive list runs/first")


def _switch(name: str, help: str) -> object:
    return typer.Option(f"--{name}", help=help)


@app.command("list")
def list_candidates(
    folder: RunFolder,
    sha: Annotated[
        str | None, typer.Argument(metavar="SHA", help=f"Only its children. {_NAME}")
    ] = None,
    sort: Annotated[Order, typer.Option(help="Highest first, but fewest tokens first.")] = "commit",
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="The first N.")] = None,
    generation: Annotated[int | None, typer.Option(metavar="N", help="Of one generation.")] = None,
    min_score: Annotated[
        float | None, typer.Option(metavar="X", help="With a score of X or more, as 0.8.")
    ] = None,
    match: Annotated[
        str, typer.Option(metavar="TEXT", help="With this in the intent, reason or generator.")
    ] = "",
    promoted: Annotated[bool, _switch("promoted", "Those that became champion.")] = False,
    dropped: Annotated[bool, _switch("dropped", "Those that lost their race, and why.")] = False,
    rejected: Annotated[
        bool, _switch("rejected", "Invalid and duplicate proposals, and why.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the candidates with their results on train, or the proposals that led nowhere.

    Example:
      evolver archive list runs/first --sort score --limit 10
      evolver archive list runs/first --rejected --dropped
    """
    asked = {"promoted": promoted, "dropped": dropped, "rejected": rejected, "duplicate": rejected}
    with evolver.open_run(folder) as run:
        rows = run.candidates()
        if dropped or rejected:
            scored = {row["proposal"]: row for row in rows}
            blank = dict.fromkeys(rows[0]) if rows else {}
            rows = [scored.get(row["proposal"], blank) | row for row in run.proposals()]
        parent = run.history.find(sha).sha if sha else None
        rows = [
            row
            for row in rows
            if asked.get(row["outcome"]) or not any(asked.values())
            if parent is None or parent in row["parents"]
            if generation in (None, row["generation"])
            if min_score is None or (row["score"] is not None and row["score"] >= min_score)
            if match.lower()
            in f"{row['intent']} {row.get('reason', '')} {row['generator']}".lower()
        ]
        rows = _sorted(rows, sort)[:limit]
        if as_json:
            say_json(rows)
        elif dropped or rejected:
            text.say_proposals(rows)
        else:
            text.say_candidates(run, rows)


@app.command()
def show(
    folder: RunFolder,
    sha: OptionalSha = None,
    proposal: Annotated[
        int | None, typer.Option(metavar="N", help="A proposal by its number, rejected or not.")
    ] = None,
    prompt: Annotated[
        bool, _switch("prompt", "Print the architect's prompt, reply and repairs instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print a candidate's source, and to stderr its scores, cost and failures. Default: the best.

    Example:
      evolver archive show runs/first best
      evolver archive show runs/first --proposal 7 --prompt
    """
    if sha and proposal is not None:
        raise BadInput("give a SHA or --proposal, not both")
    with evolver.open_run(folder) as run:
        shown = run.show(sha or "best") if proposal is None else run.proposal(proposal)
        if proposal is not None and shown["fate"] == "accepted":
            shown = run.show(shown["sha"])
        if as_json:
            say_json(shown)
            return
        text.say_facts(run, shown)
    if prompt:
        text.say_exchanges(shown["exchanges"])
        return
    if shown["exchanges"]:
        say("Add --prompt for the architect's prompt and reply.", err=True)
    if shown["source"] is not None:
        say(err=True)
        say(shown["source"].removesuffix("\n"))


@app.command()
def lineage(
    folder: RunFolder,
    sha: OptionalSha = None,
    form: Annotated[
        Literal["tree", "dot", "mermaid"], typer.Option("--format", help="How to draw it.")
    ] = "tree",
    as_json: Json = False,
) -> None:
    """Draw the whole family tree, or one candidate's ancestors.

    Example:
      evolver archive lineage runs/first best
      evolver archive lineage runs/first --format dot | dot -Tsvg > lineage.svg
    """
    with evolver.open_run(folder) as run:
        rows = run.lineage(sha) if sha else run.candidates()
        trunk = {candidate.sha for candidate in run.history.ancestry(run.history.best)}
        if as_json:
            say_json(rows)
        elif form == "tree":
            text.say_tree(run, rows, trunk)
        else:
            family = {row["sha"]: row["parents"] for row in rows}
            labels = {row["sha"]: _label(run, row) for row in rows}
            say((dot if form == "dot" else mermaid)(family, labels, trunk))


@app.command()
def diff(
    folder: RunFolder,
    first: OptionalSha = None,
    second: OptionalSha = None,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="Print N fixed and N broken tasks.")
    ] = 5,
    as_json: Json = False,
) -> None:
    """Compare two candidates: their code, and the tasks that the second fixed and broke.

    One alone is compared with its first parent. With none, the seed is compared with the best.

    Example:
      evolver archive diff runs/first seed best
    """
    with evolver.open_run(folder) as run:
        if first and not second:
            child = run.history.find(first)
            if not child.parents:
                raise BadInput(f"{short(child.sha)} has no parent: name a second candidate")
            first, second = child.parents[0], child.sha
        found = run.diff(first or "seed", second or "best")
    if as_json:
        say_json(found)
    else:
        text.say_comparison(run, found, limit)


@app.command()
def blame(folder: RunFolder, sha: Sha = "best", as_json: Json = False) -> None:
    """For each line: the ancestor that wrote it, its intent, and the score change there.

    Example:
      evolver archive blame runs/first best
    """
    with evolver.open_run(folder) as run:
        lines = run.blame(sha)
    if as_json:
        say_json(lines)
    else:
        text.say_blame(lines, run.bounded)


@app.command()
def verify(folder: RunFolder, as_json: Json = False) -> None:
    """Check a stopped run for damage, and rebuild its derived files.

    The exit status is 1 if there is damage that cannot be mended.

    Example:
      evolver archive verify runs/first
    """
    from evolver.runs import verify as repair

    findings = repair.verify(folder)
    sound = all(finding.mended for finding in findings)
    if as_json:
        say_json({"ok": sound, "findings": [vars(finding) for finding in findings]})
    else:
        for finding in findings:
            say(f"{'Mended' if finding.mended else 'Damaged'}: {one_line(finding.what)}")
        say("The run is sound." if sound else "Some damage cannot be mended.")
    raise typer.Exit(0 if sound else 1)


@app.command("import")
def import_folder(
    source: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Holds protocol_<sha>.py and its _meta.json.")
    ],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The run's folder to make.")],
    as_json: Json = False,
) -> None:
    """Make a run to inspect from a folder of protocols and their metadata. None is executed.

    Example:
      evolver archive import old/archive runs/old
    """
    from archive.export import Exporter
    from archive.importer import BadMetadata, read_folder, write_journal
    from archive.journal import Journal
    from evolver.problems.inputs import SEED_BYTES
    from evolver.report.page import write_report
    from evolver.text.files import read_text

    try:
        entries, warnings = read_folder(source, partial(read_text, limit=SEED_BYTES))
    except BadMetadata as error:
        raise BadInput(str(error)) from None
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise BadInput(f"{folder} is in use: import into a new folder")
    with Journal.writer(folder, create=True) as journal:
        write_journal(entries, journal)
        history = Exporter(journal, folder).history
    write_report(folder)
    for warning in warnings:
        say(f"warning: {one_line(warning)}", err=True)
    made, twins = len(history.candidates), len(entries) - len(history.candidates)
    if as_json:
        facts = {"candidates": made, "duplicates": twins, "best_sha": history.best}
        say_json({"run_dir": str(folder.absolute()), **facts, "warnings": warnings})
    else:
        also = f" and {count(twins, 'duplicate')}" if twins else ""
        say(f"Imported {count(made, 'candidate')}{also} into {folder}.")


def _sorted(rows: list[Row], order: Order) -> list[Row]:
    """What has no value goes last."""
    if order == "commit":
        return rows
    column, sign = _COLUMNS.get(order, order), 1 if order == "tokens" else -1
    return sorted(rows, key=lambda row: (row[column] is None, sign * (row[column] or 0)))


def _label(run: Run, row: Row) -> list[str]:
    score = f"{'proxy ' if row['objective'] else ''}{text.train_score(run, row)}"
    title = f"{short(row['sha'])} {score}"
    return [title, one_line(row["intent"], 40)] if row["intent"] else [title]
