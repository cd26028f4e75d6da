"""`evolver archive`: a run's candidates, read from its journal, also while the run goes on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from archive.hashing import short
from evolver.cli.options import Json, RunFolder
from evolver.cli.output import diff_lines, say, say_diff, say_json, say_table, score
from evolver.terminal import one_line

if TYPE_CHECKING:
    from archive.history import Candidate, History

_NAME = "The start of a hash, `best` or `seed`."
Sha = Annotated[str, typer.Argument(metavar="SHA", help=_NAME)]
OptionalSha = Annotated[str | None, typer.Argument(metavar="SHA", help=_NAME)]

app = typer.Typer(help="Inspect a run's candidates.\n\nExample:\n  evolver archive list runs/first")


@app.command("list")
def list_candidates(folder: RunFolder, as_json: Json = False) -> None:
    """List the candidates in commit order, with their train scores.

    Example:
      evolver archive list runs/first
    """
    with _history(folder) as history:
        _say_candidates(history, history.candidates.values(), as_json)


@app.command()
def show(folder: RunFolder, sha: Sha = "best", as_json: Json = False) -> None:
    """Print a candidate's source, and its facts to stderr.

    Example:
      evolver archive show runs/first best
    """
    with _history(folder) as history:
        candidate = history.find(sha)
        source = history.source(candidate.sha)
        if as_json:
            say_json({**candidate.row(), "source": source})
            return
        facts = {k: " ".join(v) if isinstance(v, list) else v for k, v in candidate.row().items()}
        say_table([fact for fact in facts.items() if fact[1] not in (None, "")], err=True)
        say(source.removesuffix("\n"))


@app.command()
def lineage(folder: RunFolder, sha: Sha = "best", as_json: Json = False) -> None:
    """List a candidate's ancestors, from the seed on.

    Example:
      evolver archive lineage runs/first best
    """
    with _history(folder) as history:
        _say_candidates(history, history.ancestry(history.find(sha).sha), as_json)


@app.command()
def diff(
    folder: RunFolder, first: OptionalSha = None, second: OptionalSha = None, as_json: Json = False
) -> None:
    """Compare two candidates.

    One alone is compared with its first parent. With none, the seed is compared with the best.

    Example:
      evolver archive diff runs/first seed best
    """
    with _history(folder) as history:
        after = history.find(second or first or "best")
        if first and not second:
            before = next(iter(after.parents), after.sha)
        else:
            before = history.find(first or "seed").sha
        lines = diff_lines(
            history.source(before), history.source(after.sha), (short(before), short(after.sha))
        )
    if as_json:
        say_json({"from": before, "to": after.sha, "diff": "".join(f"{line}\n" for line in lines)})
    else:
        say_diff(lines)


@contextmanager
def _history(folder: Path) -> Iterator[History]:
    from archive.history import History
    from archive.journal import Journal

    with Journal.reader(folder) as journal:
        yield History(journal)


def _say_candidates(history: History, candidates: Iterable[Candidate], as_json: bool) -> None:
    if as_json:
        say_json([candidate.row() for candidate in candidates])
        return
    marks = {history.started.seed: "seed", history.best: "best"}
    rows = [
        (
            short(candidate.sha),
            marks.get(candidate.sha, ""),
            candidate.proposal.generation,
            score(candidate.score, bounded=history.started.bounded),
            candidate.standing.tasks if candidate.standing else 0,
            " ".join(map(short, candidate.parents)),
            one_line(candidate.proposal.intent, 60),
        )
        for candidate in candidates
    ]
    say_table([("sha", "", "generation", "score", "tasks", "parents", "change"), *rows])
