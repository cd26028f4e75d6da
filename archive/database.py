"""The SQLite file under the journal: its format, its one writer, and texts stored once."""

from __future__ import annotations

import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from archive.errors import ArchiveError, NotFound
from archive.hashing import sha256
from archive.lock import is_running

FORMAT = 2
FILE_NAME = "run.db"

# A file of format 1 lacks these tables. Its readers get empty ones that live in memory.
_SINCE_FORMAT_2 = {"steps": "(event INTEGER PRIMARY KEY, body TEXT NOT NULL)"}

_SCHEMA = f"""
BEGIN;
CREATE TABLE texts (sha TEXT PRIMARY KEY, zipped BLOB NOT NULL);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, at REAL NOT NULL,
    body TEXT NOT NULL, UNIQUE (kind, key)
);
CREATE TABLE tasks (
    position INTEGER PRIMARY KEY, digest TEXT NOT NULL, split TEXT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX tasks_by_digest ON tasks (digest);
CREATE TABLE decisions (name TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE trials (
    key TEXT PRIMARY KEY, candidate TEXT NOT NULL, seconds REAL NOT NULL, body TEXT NOT NULL
);
CREATE INDEX trials_by_candidate ON trials (candidate);
CREATE TABLE calls (
    key TEXT PRIMARY KEY, role TEXT NOT NULL, model TEXT NOT NULL, request TEXT NOT NULL,
    reply TEXT NOT NULL, finish TEXT NOT NULL,
    prompt_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL, usd REAL NOT NULL
);
CREATE TABLE reservations (
    id INTEGER PRIMARY KEY, role TEXT NOT NULL, tokens INTEGER NOT NULL, usd REAL NOT NULL
);
CREATE TABLE inbox (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
{"".join(f"CREATE TABLE {name} {columns};" for name, columns in _SINCE_FORMAT_2.items())}
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Database:
    """One connection, for one thread. Every failure of SQLite becomes an `ArchiveError`."""

    def __init__(self, folder: Path | None, *, create: bool = False, writes: bool = True) -> None:
        """Open the run in `folder`. With no folder, the database is in memory."""
        self.folder = folder
        self.writes = writes
        self._name = str(folder / FILE_NAME) if folder else ":memory:"
        if folder and not create and not (folder / FILE_NAME).is_file():
            raise NotFound(f"{folder} is not a run's folder: it has no {FILE_NAME}")
        with self._guard():
            address = self._name
            if folder:
                address = (folder.absolute() / FILE_NAME).as_uri() + (
                    "" if writes else _access(folder)
                )
            self._connection = sqlite3.connect(address, uri=True, isolation_level=None, timeout=30)
            try:
                self._prepare(create or folder is None)
            except BaseException:
                self._connection.close()
                raise

    def _prepare(self, create: bool) -> None:
        (found,) = self._connection.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise ArchiveError(
                f"{self._name} has format {found}, and this version of Evolver reads up to "
                f"format {FORMAT}: upgrade Evolver"
            )
        if found == 0:
            if not create:
                raise NotFound(f"{self._name} holds no run")
            self._connection.execute("PRAGMA journal_mode = WAL")
            self._connection.executescript(_SCHEMA)
        self.format: int = found or FORMAT
        if self.format == 1:
            self._connection.execute("PRAGMA temp_store = MEMORY")
            for name, columns in _SINCE_FORMAT_2.items():
                self._connection.execute(f"CREATE TEMP TABLE {name} {columns}")
        # With WAL this survives any crash of the process. A power cut may lose the last writes.
        self._connection.execute("PRAGMA synchronous = NORMAL")
        # Each checkpoint stalls the engine on two syncs, so let the log grow to 16 MB first.
        self._connection.execute("PRAGMA wal_autocheckpoint = 4000")

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def insert(self, sql: str, parameters: Sequence[Any]) -> int:
        """Returns the new row's id."""
        with self._guard():
            return self._connection.execute(sql, parameters).lastrowid or 0

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        with self._guard():
            yield from self._connection.execute(sql, parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and part of any outer one. Never await inside: others would join it."""
        if self._connection.in_transaction:
            yield
            return
        self.query("BEGIN IMMEDIATE")
        try:
            yield
            self.query("COMMIT")
        finally:
            if self._connection.in_transaction:
                self._connection.rollback()

    @contextmanager
    def migration(self) -> Iterator[None]:
        """A transaction that first brings the file to the present format, if it is older."""
        with self.transaction():
            if self.format == 1:
                for name, columns in _SINCE_FORMAT_2.items():
                    self.query(f"DROP TABLE IF EXISTS temp.{name}")
                    self.query(f"CREATE TABLE IF NOT EXISTS main.{name} {columns}")
                self.query(f"PRAGMA user_version = {FORMAT}")
            yield
        self.format = FORMAT

    def put_text(self, text: str) -> str:
        """Store `text` once, and return the SHA-256 that names it."""
        sha = sha256(text)
        if not self.query("SELECT 1 FROM texts WHERE sha = ?", (sha,)):
            zipped = _zipped(text.encode("utf-8", "surrogatepass"))
            self.query("INSERT INTO texts VALUES (?, ?)", (sha, zipped))
        return sha

    def text(self, sha: str) -> str:
        rows = self.query("SELECT zipped FROM texts WHERE sha = ?", (sha,))
        try:
            return zlib.decompress(rows[0][0]).decode("utf-8", "surrogatepass")
        except (IndexError, TypeError, zlib.error, UnicodeDecodeError) as error:
            raise ArchiveError(f"{self._name} is damaged: text {sha} cannot be read") from error

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: sqlite3.Error) -> ArchiveError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return ArchiveError(f"cannot write {self._name}: {error}. Is the disk full?")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return ArchiveError(f"{self._name} is damaged: {error}")
        return ArchiveError(f"{self._name}: {error}")


def _access(folder: Path) -> str:
    """How to open a file so that reading leaves it as it is, also in a read-only folder."""
    if (folder / f"{FILE_NAME}-wal").exists():
        # The last connection to close would merge the log that a killed run has left.
        return "" if is_running(folder) else "?mode=ro"
    return "" if os.access(folder, os.W_OK) else "?immutable=1"


def _zipped(data: bytes) -> bytes:
    """With tables no larger than the text needs: setting them up is most of a short one's cost."""
    window = min(max(len(data).bit_length(), 9), zlib.MAX_WBITS)
    packer = zlib.compressobj(1, zlib.DEFLATED, window, window - 7)
    return packer.compress(data) + packer.flush()
