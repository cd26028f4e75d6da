"""Keep the files of a run's folder in step with its journal."""

from __future__ import annotations

import json
import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from archive.activity import activity_of, set_activity
from archive.errors import ArchiveError
from archive.export import Exporter, write_file
from archive.history import History
from archive.journal import Journal
from archive.usage import Usage
from evolver.inspection.result import REPORT_FILE, RESULT_FILE, RunResult, result_of
from evolver.inspection.run import Run
from evolver.models import landing
from evolver.report.page import write_report_of
from evolver.runs.winner import Winner
from evolver.text.terminal import one_line
from evolver.trials.problem import Problem

_PUBLISHING_SHARE = 0.02  # of a pass's time, at most


class Files:
    """Those that change while a pass is under way."""

    def __init__(self, journal: Journal, problem: Problem, folder: Path) -> None:
        self._exporter = Exporter(journal, folder)
        self._winner = Winner(problem, folder)
        self._folder = folder
        self.history = self._exporter.history
        summed_up = any((folder / name).exists() for name in (RESULT_FILE, REPORT_FILE))
        self._due = 0.0 if summed_up else math.inf
        self._published: tuple[Usage, int] | None = None

    def sync(self) -> None:
        self._exporter.sync()
        self._winner.sync(self.history)

    def republish(self, spent: Usage) -> None:
        """An earlier pass's result and report, which a kill would leave as they are."""
        began, progress = time.monotonic(), (spent, len(self.history.proposals))
        if began >= self._due and progress != self._published:
            publish(self.history, self._folder)
            self._due = began + (time.monotonic() - began) / _PUBLISHING_SHARE
            self._published = progress


def publish(history: History, folder: Path) -> RunResult:
    """The result's file is there once the run has had an ending; the report, in any state."""
    result = result_of(history, folder)
    if history.ending:
        write_file(folder / RESULT_FILE, json.dumps(result.to_json(), indent=2) + "\n")
    _try_report(history, folder)
    return result


@contextmanager
def published_if_cut_short(journal: Journal, folder: Path) -> Iterator[None]:
    """Around a pass and its gateway, so that the last replies are in the bill."""
    try:
        yield
    except BaseException:
        landing.awaited.add(folder)
        try:
            with suppress(ArchiveError, OSError):  # or they would hide what ended the run
                if (activity := activity_of(journal)) and activity.ending and not activity.closed:
                    set_activity(journal, replace(activity, closed=True))
                    publish(History(journal), folder)
        finally:
            landing.awaited.discard(folder)
        raise


def _try_report(history: History, folder: Path) -> None:
    """The report can be made again at any time, so no trouble with it may cost the result."""
    try:
        write_report_of(Run(folder, history))
    except Exception as error:
        with suppress(OSError):  # an earlier leg's would tell of another champion
            (folder / REPORT_FILE).unlink()
        logging.getLogger("evolver").warning(
            "%s was not written (%s); `evolver report` tries again", REPORT_FILE, one_line(error)
        )
