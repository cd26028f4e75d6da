"""The store: what both back ends do, in the SQL that they share."""

from __future__ import annotations

import base64
import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self, get_args

from evolver.errors import BadInput, RunInterrupted
from evolver.knowledge.record import USABLE, Hit, Kind, LogEntry, Record, Status, read_record
from evolver.models.vectors import Embedding

FORMAT = 1
KINDS: tuple[Kind, ...] = get_args(Kind)
STATUSES: tuple[Status, ...] = get_args(Status)

_TABLES = (
    "knowledge_format (version INTEGER NOT NULL)",
    "knowledge_embedders (org TEXT PRIMARY KEY, model TEXT NOT NULL, dimensions INTEGER NOT NULL)",
    """knowledge_records (seq {serial}, org TEXT NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL,
        status TEXT NOT NULL, embedding {vector}, body TEXT NOT NULL, UNIQUE (org, id))""",
    """knowledge_log (seq {serial}, org TEXT NOT NULL, job TEXT NOT NULL, stage TEXT NOT NULL,
        outcome TEXT NOT NULL, detail TEXT NOT NULL, at FLOAT NOT NULL,
        UNIQUE (org, job, stage, outcome))""",
    """knowledge_backlog (org TEXT NOT NULL, job TEXT NOT NULL, body TEXT NOT NULL,
        due FLOAT NOT NULL, tries INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (org, job))""",
    "knowledge_admissions (org TEXT NOT NULL, agent TEXT NOT NULL, at FLOAT NOT NULL)",
)


class StoreUnavailable(RunInterrupted):
    """The store or the limiter does not answer."""


class Store(ABC):
    """One organisation's part of a store. Threads and processes may share it."""

    def __init__(self, name: str, organisation: str) -> None:
        self.name = name  # safe to show
        self.organisation = organisation

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def query(self, sql: str, *values: object) -> list[Any]:
        """`?` stands for a value."""

    @abstractmethod
    def exclusively(self) -> AbstractContextManager[None]:
        """A transaction that no other such transaction overlaps."""

    @abstractmethod
    def _prepare(self, create: bool) -> None:
        """See that the tables are there."""

    @abstractmethod
    def _stored(self, embedding: Embedding) -> object:
        """The vector as the back end takes it."""

    @abstractmethod
    def _loaded(self, vector: Any) -> bytes: ...

    @abstractmethod
    def _nearest(
        self, query: Embedding, kinds: Collection[Kind], statuses: Collection[Status], limit: int
    ) -> list[tuple[str, float]]:
        """Ids with their similarity, exactly; of equals, the older first."""

    def embedder(self) -> str | None:
        """The model of every vector here. The first vector decides it."""
        return next((model for model, _ in self._space()), None)

    def add(self, records: Iterable[Record]) -> list[str]:
        """All or none. Returns the ids that are new; a known record keeps its status."""
        added = []
        known = "SELECT 1 FROM knowledge_records WHERE org = ? AND id = ?"
        with self.exclusively():
            for record in records:
                body = record.to_json()
                del body["status"], body["embedding"]
                if self.query(known, self.organisation, record.id):
                    continue
                self.query(
                    "INSERT INTO knowledge_records (org, id, kind, status, embedding, body) "
                    "VALUES (?, ?, ?, ?, ?, ?)",
                    *(self.organisation, record.id, record.kind, record.status),
                    record.embedding and self._admitted(record.embedding),
                    json.dumps(body, allow_nan=False),
                )
                added.append(record.id)
        return added

    def index(self, id: str, embedding: Embedding) -> None:
        sql = "UPDATE knowledge_records SET embedding = ? WHERE org = ? AND id = ?"
        with self.exclusively():
            self.query(sql, self._admitted(embedding), self.organisation, id)

    def set_status(self, ids: Sequence[str], status: Status) -> list[Record]:
        """All or none."""
        sql = "UPDATE knowledge_records SET status = ? WHERE org = ? AND id = ?"
        with self.exclusively():
            for id in ids:
                self.query(sql, status, self.organisation, self.get(id).id)
            return [self.get(id) for id in ids]

    def get(self, id: str) -> Record:
        """By its id, or by the start of it."""
        usable = id.isascii() and id.isalnum()
        found = self._select("substr(id, 1, ?) = ?", len(id), id) if usable else []
        if len(found) != 1:
            how_many = "several records" if found else "no record"
            raise BadInput(f"{self.name} holds {how_many} whose id starts with {id!r}")
        return found[0]

    def records(
        self, kinds: Collection[Kind] = KINDS, statuses: Collection[Status] = STATUSES
    ) -> list[Record]:
        """The oldest first."""
        where = f"kind IN {marks(kinds)} AND status IN {marks(statuses)}"
        return self._select(where, *kinds, *statuses)

    def search(
        self,
        query: Embedding,
        *,
        kinds: Collection[Kind] = KINDS,
        statuses: Collection[Status] = USABLE,
        limit: int = 10,
    ) -> list[Hit]:
        """The most similar first."""
        if not (self._comparable(query) and (near := self._nearest(query, kinds, statuses, limit))):
            return []
        ids = [id for id, _ in near]
        found = {record.id: record for record in self._select(f"id IN {marks(ids)}", *ids)}
        return [Hit(found[id], similarity) for id, similarity in near]

    def log(self, entry: LogEntry) -> None:
        self.query(
            "INSERT INTO knowledge_log (org, job, stage, outcome, detail, at) "
            "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            self.organisation,
            *entry._replace(detail=json.dumps(entry.detail)),  # PostgreSQL's text holds no NUL
        )

    def log_entries(self) -> list[LogEntry]:
        sql = "SELECT job, stage, outcome, detail, at FROM knowledge_log WHERE org = ? ORDER BY seq"
        entries = map(LogEntry._make, self.query(sql, self.organisation))
        return [entry._replace(detail=json.loads(entry.detail)) for entry in entries]

    def _create_tables(self, *, serial: str, vector: str) -> None:
        for table in _TABLES:
            self.query("CREATE TABLE " + table.format(serial=serial, vector=vector))
        self.query("INSERT INTO knowledge_format VALUES (?)", FORMAT)

    def _begin(self, create: bool) -> None:
        """Once there is a connection."""
        try:
            self._prepare(create)
            [(version,)] = self.query("SELECT max(version) FROM knowledge_format")
            if version != FORMAT:
                raise BadInput(f"{self.name} has format {version}; this Evolver reads {FORMAT}")
        except BaseException:
            self.close()
            raise

    def _space(self) -> list[tuple[str, int]]:
        sql = "SELECT model, dimensions FROM knowledge_embedders WHERE org = ?"
        return self.query(sql, self.organisation)

    def _comparable(self, embedding: Embedding) -> bool:
        """False while there is nothing to compare it with. Raises if it is of another model."""
        for model, dimensions in self._space():
            if (model, dimensions) != (embedding.model, embedding.dimensions):
                raise BadInput(
                    f"{self.name} holds vectors of {model} ({dimensions} dimensions), which "
                    f"cannot be compared with those of {embedding.model} ({embedding.dimensions})"
                )
            return True
        return False

    def _admitted(self, embedding: Embedding) -> object:
        if not self._comparable(embedding):
            row = (self.organisation, embedding.model, embedding.dimensions)
            self.query("INSERT INTO knowledge_embedders VALUES (?, ?, ?)", *row)
        return self._stored(embedding)

    def _select(self, where: str, *values: object) -> list[Record]:
        rows = self.query(
            "SELECT r.id, status, model, embedding, body FROM knowledge_records r "
            f"LEFT JOIN knowledge_embedders USING (org) WHERE org = ? AND {where} ORDER BY seq",
            self.organisation,
            *values,
        )
        return [self._record(*row) for row in rows]

    def _record(self, id: str, status: str, model: str, vector: Any, body: str) -> Record:
        embedding = vector and Embedding(model, base64.b64encode(self._loaded(vector)).decode())
        try:
            return read_record({**json.loads(body), "status": status, "embedding": embedding})
        except (TypeError, ValueError):
            raise BadInput(f"the record {id} in {self.name} is damaged") from None


def marks(values: Collection[object]) -> str:
    return f"({', '.join('?' * len(values)) or 'NULL'})"
