"""A team's back end: PostgreSQL with pgvector."""

from __future__ import annotations

import json
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import psycopg
from psycopg.conninfo import conninfo_to_dict

from evolver.errors import BadInput
from evolver.knowledge.record import Kind, Status
from evolver.knowledge.store import Store, StoreUnavailable, marks
from evolver.models.vectors import Embedding
from evolver.settings.models import without_credentials

_LOCK = 0x65766F6C  # our advisory lock
_CONNECTION = {"connect_timeout": 10, "tcp_user_timeout": 30_000}


class PostgresStore(Store):
    def __init__(self, url: str, organisation: str, *, create: bool) -> None:
        super().__init__(without_credentials(url), organisation)
        try:
            self._parameters: dict[str, Any] = _CONNECTION | conninfo_to_dict(url)
        except (psycopg.Error, ValueError):  # its message quotes the URL
            raise BadInput(f"{self.name} is not like postgresql://user@host/database") from None
        self._lock = threading.RLock()
        self._in_transaction = False
        with self._explained():
            self._connection = psycopg.connect(autocommit=True, **self._parameters)
        self._begin(create)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            # Never prepared: a plan made for a small table would be kept for a large one.
            cursor = self._live().execute(sql.replace("?", "%s"), values, prepare=False)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        with self._lock, self._explained(), self._live().transaction():
            self._in_transaction = True
            try:
                self.query("SELECT pg_advisory_xact_lock(?)", _LOCK)
                yield
            finally:
                self._in_transaction = False

    def _live(self) -> psycopg.Connection[Any]:
        """An agent's store outlives a restart of the server."""
        if self._connection.broken and not self._in_transaction:
            self._connection = psycopg.connect(autocommit=True, **self._parameters)
        return self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = str(error).partition("\n")[0]
            if password := self._parameters.get("password"):
                cause = cause.replace(password, "[redacted]")
            raise StoreUnavailable(f"the knowledge store {self.name}: {cause}") from None

    def _prepare(self, create: bool) -> None:
        exists = "SELECT 1 FROM pg_tables WHERE tablename = 'knowledge_format' "
        exists += "AND schemaname = ANY (current_schemas(false))"
        if not self.query(exists):
            if not create:
                raise BadInput(f"{self.name} holds no knowledge store")
            with self.exclusively():
                if not self.query(exists):  # another process may have been first
                    self.query("CREATE EXTENSION IF NOT EXISTS vector")
                    self._create_tables(serial="BIGSERIAL PRIMARY KEY", vector="vector")
                    # In the row, or a search would make one more lookup for each record.
                    self.query("ALTER TABLE knowledge_records ALTER embedding SET STORAGE MAIN")

    def _stored(self, embedding: Embedding) -> object:
        return json.dumps(np.frombuffer(embedding.data, "<f4").tolist())

    def _loaded(self, vector: Any) -> bytes:
        return np.array(json.loads(vector), "<f4").tobytes()

    def _nearest(
        self, query: Embedding, kinds: Collection[Kind], statuses: Collection[Status], limit: int
    ) -> list[tuple[str, float]]:
        rows = self.query(
            "SELECT id, embedding <#> ?::vector AS distance FROM knowledge_records "
            f"WHERE org = ? AND kind IN {marks(kinds)} AND status IN {marks(statuses)} "
            "AND embedding IS NOT NULL ORDER BY distance, seq LIMIT ?",
            *(self._stored(query), self.organisation, *kinds, *statuses, limit),
        )
        return [(id, -distance) for id, distance in rows]  # <#> is minus the dot product
