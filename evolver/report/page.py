"""The report as one file, which works offline."""

from __future__ import annotations

from pathlib import Path

from archive.events import Standing
from archive.export import write_file
from archive.hashing import short
from evolver.inspection.result import REPORT_FILE
from evolver.inspection.run import Run, open_run
from evolver.inspection.scores import Row
from evolver.report.detail import detail
from evolver.report.document import ASSETS, VIEWS, document, embeddable
from evolver.report.overview import overview

_MOST_BYTES = 12_000_000
_MOST_DETAILS = 500
_TRIALS, _FINALIST_TRIALS = 64, 500
_TRACES, _FINALIST_TRACES = 16, 200  # of those, the worst
_MOST_TRACED = 100  # candidates


def write_report(folder: Path, output: Path | None = None) -> Path:
    """Of a run in any state. Returns the file's path."""
    with open_run(folder) as run:
        return write_report_of(run, output)


def write_report_of(run: Run, output: Path | None = None) -> Path:
    data = overview(run)
    details = _details(run, _MOST_BYTES - _size(data))
    if missing := len(data["candidates"]) - len(details):
        data["left_out"].append(
            f"Code and trials of {missing:,} candidates are not in this file. It holds those of "
            f"{len(details):,}: the finalists and the champion's line first, then the best ranked. "
            "`evolver ui` shows them all."
        )
    title = f"{data['run']['name']}: Evolver report"
    path = output or run.folder / REPORT_FILE
    write_file(path, document(title, [*VIEWS, ASSETS / "offline.js"], data | {"details": details}))
    return path


def _details(run: Run, room: int) -> dict[str, Row]:
    """Of the candidates that matter most, while there is room."""
    history = run.history
    validated = history.ending.validation if history.ending else {}
    finalists = (history.best, history.champion, history.started.seed, *validated)
    unscored = Standing(sha="", score=None, tasks=0)
    ranked = sorted(history.candidates.values(), key=lambda c: (c.standing or unscored).rank)
    others = (candidate.sha for candidate in reversed([*ranked, *history.ancestry(history.best)]))
    wanted = [sha for sha in dict.fromkeys((*finalists, *others)) if sha in history.candidates]
    details = {}
    for place, sha in enumerate(wanted[:_MOST_DETAILS]):
        if sha in finalists:
            found = detail(run, sha, _FINALIST_TRIALS, _FINALIST_TRACES)
        else:
            found = detail(run, sha, _TRIALS, _TRACES if place < _MOST_TRACED else 0)
        room -= _size(found)
        if room < 0 and sha != history.best:
            break
        details[short(sha)] = found
    return details


def _size(data: Row) -> int:
    return len(embeddable(data).encode())
