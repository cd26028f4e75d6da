"""The journal: a run's one source of truth."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar, get_args

from pydantic import TypeAdapter

from archive.calls import CallLog
from archive.database import Database
from archive.errors import ArchiveError, Conflict
from archive.events import Event
from archive.lock import WriterLock
from archive.tasks import TaskLog
from archive.trials import TrialLog

E = TypeVar("E", bound=Event)
T = TypeVar("T")

_KINDS: dict[str, type[Event]] = {kind.__name__: kind for kind in get_args(Event)}


class Entry(NamedTuple, Generic[E]):
    position: int
    at: float  # seconds that the run had been going
    event: E


class Journal:
    """Readers need no lock and may look at any time; a run has one writer."""

    def __init__(self, database: Database, lock: WriterLock | None = None) -> None:
        self.database = database
        self.calls = CallLog(database)
        self.trials = TrialLog(database)
        self.tasks = TaskLog(database)
        self._lock = lock

    @classmethod
    def in_memory(cls) -> Self:
        return cls(Database(None))

    @classmethod
    def reader(cls, folder: Path) -> Self:
        return cls(Database(folder))

    @classmethod
    def writer(cls, folder: Path, *, create: bool = False) -> Self:
        if create:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise ArchiveError(f"cannot create {folder}: {error.strerror}") from error
        else:
            Database(folder).close()  # leave no lock file in a folder that holds no run
        lock = WriterLock(folder)
        try:
            return cls(Database(folder, create=create), lock)
        except BaseException:
            lock.release()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()
        if self._lock:
            self._lock.release()

    def record(self, event: Event, at: float) -> None:
        """Append `event`, or on a later pass confirm it."""
        kind = type(event).__name__
        fields = _adapter(kind).dump_python(event)
        body = json.dumps(fields, allow_nan=False)
        sql = "SELECT body FROM events WHERE kind = ? AND key = ?"
        for (stored,) in self.database.query(sql, (kind, event.key)):
            if stored != body:
                _confirm(f"{kind.lower()} {event.key}", json.loads(stored), json.loads(body))
            return
        sql = "INSERT INTO events (kind, key, at, body) VALUES (?, ?, ?, ?)"
        self.database.query(sql, (kind, event.key, at, body))

    def entries(self, after: int = 0) -> Iterator[Entry[Event]]:
        sql = "SELECT seq, at, kind, body FROM events WHERE seq > ? ORDER BY seq"
        for position, at, kind, body in self.database.query(sql, (after,)):
            yield Entry(position, at, self._decode(kind, body))

    def events(self, kind: type[E]) -> list[E]:
        sql = "SELECT body FROM events WHERE kind = ? ORDER BY seq"
        rows = self.database.query(sql, (kind.__name__,))
        return [self._decode(kind.__name__, body) for (body,) in rows]

    def count(self, kind: type[Event]) -> int:
        sql = "SELECT count(*) FROM events WHERE kind = ?"
        return int(self.database.query(sql, (kind.__name__,))[0][0])

    def clear(self) -> None:
        """Forget a run that never got going. Its calls stay, since they were paid for."""
        for table in ("events", "tasks", "decisions"):
            self.database.query(f"DELETE FROM {table}")

    @property
    def settings(self) -> dict[str, Any]:
        """By flat name, as last started or resumed. Never holds a secret."""
        return dict(self.decision("settings") or {})

    @settings.setter
    def settings(self, values: dict[str, Any]) -> None:
        self.set_decision("settings", values)

    def decision(self, name: str) -> Any:
        """What was decided under `name`, or None."""
        rows = self.database.query("SELECT body FROM decisions WHERE name = ?", (name,))
        return json.loads(rows[0][0]) if rows else None

    def set_decision(self, name: str, value: object) -> None:
        row = (name, json.dumps(value, allow_nan=False))
        self.database.query("INSERT OR REPLACE INTO decisions VALUES (?, ?)", row)

    def decide(self, name: str, choose: Callable[[], T]) -> T:
        """Ask the clock, a person or a store once; every later pass gets the same JSON answer."""
        stored = self.decision(name)
        if stored is None:
            self.set_decision(name, [choose()])  # in a list, since None is an answer too
            stored = self.decision(name)
        answer: T = stored[0]
        return answer

    def _decode(self, kind: str, body: str) -> Any:
        try:
            return _adapter(kind).validate_python(json.loads(body))
        except (KeyError, ValueError) as error:
            where = self.database.folder
            raise ArchiveError(f"the journal in {where} is damaged: a {kind} is bad") from error


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_KINDS[kind])


def _confirm(what: str, stored: dict[str, Any], fresh: dict[str, Any]) -> None:
    # Only the stored fields count, so that a later version may add others.
    for name, value in stored.items():
        if fresh.get(name) != value:
            was, now = (json.dumps(side)[:200] for side in (value, fresh.get(name)))
            raise Conflict(
                f"{what} differs in `{name}`: the journal has {was}, and now it is {now}"
            )
