"""One writer to a folder."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

from archive.errors import ArchiveError, Locked

_FILE_NAME = ".lock"


class WriterLock:
    """SQLite's file lock is portable, and the system frees it however its holder ends."""

    def __init__(self, folder: Path) -> None:
        try:
            self._connection = sqlite3.connect(folder / _FILE_NAME, isolation_level=None, timeout=1)
        except sqlite3.Error as error:
            raise ArchiveError(f"cannot write in {folder}: {error}") from error
        try:
            self._connection.execute("PRAGMA journal_mode = OFF")
            self._connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            self._connection.close()
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise Locked(f"another process is writing to {folder}") from error
            raise ArchiveError(f"cannot lock {folder}: {error}") from error

    def release(self) -> None:
        self._connection.close()


def is_running(folder: Path) -> bool:
    """Whether a writer holds the folder's lock. Looking does not keep one from taking it."""
    address = f"{(folder.absolute() / _FILE_NAME).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=0)) as lock:
            lock.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorname == "SQLITE_BUSY"
    return False
