"""Write the files that sum a run up."""

from __future__ import annotations

import json
import logging
from contextlib import suppress
from pathlib import Path

from archive.export import write_file
from archive.history import History
from evolver.inspection.result import REPORT_FILE, RESULT_FILE, RunResult, result_of
from evolver.inspection.run import Run
from evolver.report.page import write_report_of
from evolver.text.terminal import one_line


def publish(history: History, folder: Path) -> RunResult:
    result = result_of(history, folder)
    write_file(folder / RESULT_FILE, json.dumps(result.to_json(), indent=2) + "\n")
    _try_report(history, folder)
    return result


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
