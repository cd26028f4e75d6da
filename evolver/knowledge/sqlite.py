"""The default back end: one SQLite file, searched with numpy."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from evolver.errors import BadInput
from evolver.knowledge.record import Kind, Status
from evolver.knowledge.similarity import Matrix, nearest
from evolver.knowledge.store import Store, StoreUnavailable, marks
from evolver.models.vectors import Embedding

_BUSY_SECONDS = 30


class SqliteStore(Store):
    def __init__(self, path: Path, organisation: str, *, create: bool) -> None:
        super().__init__(str(path), organisation)
        if path.is_dir():
            raise BadInput(f"{path} is a folder, not a knowledge store")
        if not (create or path.exists()):
            raise BadInput(f"{path}: no such knowledge store")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise BadInput(f"cannot open {path}: {error}") from None
        self._lock = threading.RLock()
        self._cached: tuple[object, list[str], Matrix] | None = None
        self._begin(create)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def query(self, sql: str, *values: object) -> list[Any]:
        return list(self._rows(sql, *values))

    def _rows(self, sql: str, *values: object) -> Iterator[Any]:
        """The lock is held until the last has been taken."""
        try:
            with self._lock:
                yield from self._connection.execute(sql, values)
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise BadInput(f"{self.name} is not a knowledge store") from None
            raise StoreUnavailable(f"the knowledge store {self.name}: {error}") from None

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        with self._lock:
            self.query("BEGIN IMMEDIATE")
            try:
                yield
                self.query("COMMIT")
            finally:
                self._connection.rollback()  # of nothing, after a commit

    def _prepare(self, create: bool) -> None:
        self.query("PRAGMA page_size = 32768")  # for a new file; one vector half fills the default
        tables = "SELECT name FROM sqlite_master"
        if create and not self.query(tables):
            with self.exclusively():
                if not self.query(tables):  # another process may have been first
                    self._create_tables(serial="INTEGER PRIMARY KEY", vector="BLOB")
        if ("knowledge_format",) not in self.query(tables):
            raise BadInput(f"{self.name} is not a knowledge store")

    def _stored(self, embedding: Embedding) -> object:
        return embedding.data

    def _loaded(self, vector: Any) -> bytes:
        return bytes(vector)

    def _nearest(
        self, query: Embedding, kinds: Collection[Kind], statuses: Collection[Status], limit: int
    ) -> list[tuple[str, float]]:
        with self._lock:
            # The first counts other connections' writes, and the second our own.
            version = self.query("PRAGMA data_version"), self._connection.total_changes
            key = (version, *kinds, *statuses)
            if not self._cached or self._cached[0] != key:
                rows = self._rows(
                    "SELECT id, embedding FROM knowledge_records NOT INDEXED WHERE org = ? "
                    f"AND kind IN {marks(kinds)} AND status IN {marks(statuses)} "
                    "AND embedding IS NOT NULL ORDER BY seq",
                    *(self.organisation, *kinds, *statuses),
                )
                ids, data = [], bytearray()  # row by row, since fresh memory is the main cost
                for id, vector in rows:
                    ids.append(id)
                    data += vector
                if not ids:
                    return []
                self._cached = key, ids, np.frombuffer(data, "<f4").reshape(len(ids), -1)
            _, ids, vectors = self._cached
        return [(ids[row], score) for row, score in nearest(vectors, [query.data], limit)]
