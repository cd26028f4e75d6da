"""Check a run's folder, and make its derived files again."""

from __future__ import annotations

from pathlib import Path

from archive.export import Exporter
from archive.history import History
from archive.journal import Journal
from archive.verify import Finding, file_damage, journal_damage, restore_sources
from evolver.runs.publish import publish


def verify(folder: Path) -> list[Finding]:
    """Nothing is rebuilt from a damaged journal, since the files may then be the better copy."""
    with Journal.writer(folder) as journal:
        history = History(journal)
        findings = restore_sources(history, folder)
        lasting = [Finding(what, mended=False) for what in journal_damage(history)]
        findings += (Finding(what, mended=not lasting) for what in file_damage(history, folder))
        if not lasting:
            Exporter(journal, folder)
            if history.finished:
                publish(history, folder)
        return findings + lasting
