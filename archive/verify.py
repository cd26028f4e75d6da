"""Find damage in a run's folder."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from archive.errors import ArchiveError
from archive.export import best_path, source_path
from archive.hashing import sha256, short
from archive.history import History
from archive.journal import Journal


@dataclass(frozen=True)
class Finding:
    what: str
    mended: bool


def restore_sources(history: History, folder: Path) -> list[Finding]:
    """Put back a source that the journal has lost but whose own file still has the right hash."""
    database, restored = history.journal.database, []
    for sha in history.candidates:
        if _stored(history, sha) is None:
            text = _on_disk(source_path(folder, sha, history.started.suffix))
            if text is not None and sha256(text) == sha:
                database.query("DELETE FROM texts WHERE sha = ?", (sha,))
                database.put_text(text)
                restored.append(Finding(f"the journal's source of {short(sha)} was damaged", True))
    return restored


def journal_damage(history: History) -> Iterator[str]:
    """What no other file can make good."""
    journal = history.journal
    for (line,) in journal.database.query("PRAGMA integrity_check(5)"):
        if line != "ok":
            yield f"the database is damaged: {line}"
    intact = set()
    for sha, zipped in journal.database.stream("SELECT sha, zipped FROM texts"):
        if _hash_of(zipped) == sha:
            intact.add(sha)
        elif sha not in history.candidates:
            yield f"the stored text {short(sha)} does not match its hash"
    for sha in history.candidates:
        if sha not in intact:
            yield f"the source of {short(sha)} is damaged or missing"
    for expected, proposal in enumerate(history.proposals):
        if proposal.number != expected:
            yield f"proposal {expected} is missing"
            break
    yield from _missing_calls(journal)


def file_damage(history: History, folder: Path) -> Iterator[str]:
    """Source files that are missing, or are not what their names say."""
    suffix = history.started.suffix
    files = {source_path(folder, sha, suffix): sha for sha in history.candidates}
    for path, sha in {**files, best_path(folder, suffix): history.best}.items():
        text = _on_disk(path)
        if text is None or sha256(text) != sha:
            fault = "was missing" if text is None else "did not match its hash"
            yield f"{path.relative_to(folder)} {fault}"


def _missing_calls(journal: Journal) -> Iterator[str]:
    calls = {key for (key,) in journal.database.query("SELECT key FROM calls")}
    lost = {key for _, _, trial in journal.trials.since() for key, _ in trial.bills} - calls
    if lost:
        yield f"{len(lost)} model calls that trials refer to are missing"


def _hash_of(zipped: bytes) -> str | None:
    try:
        return sha256(zlib.decompress(zipped).decode("utf-8", "surrogatepass"))
    except (zlib.error, TypeError, UnicodeDecodeError):
        return None


def _stored(history: History, sha: str) -> str | None:
    try:
        text = history.source(sha)
    except ArchiveError:
        return None
    return text if sha256(text) == sha else None


def _on_disk(path: Path) -> str | None:
    try:
        return path.read_bytes().decode("utf-8", "replace")
    except OSError:
        return None
