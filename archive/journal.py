"""The journal: a run's one source of truth."""

from __future__ import annotations

import json
from bisect import bisect
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar, get_args

from pydantic import TypeAdapter

from archive.calls import CallLog
from archive.database import Database
from archive.errors import ArchiveError
from archive.events import Event, Regraded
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
        self.trials = TrialLog(database, self.gradings)
        self.tasks = TaskLog(database)
        self._lock = lock
        self._entries: list[Entry[Event]] = []

    @classmethod
    def in_memory(cls) -> Self:
        return cls(Database(None))

    @classmethod
    def reader(cls, folder: Path) -> Self:
        return cls(Database(folder, writes=False))

    @classmethod
    def visitor(cls, folder: Path) -> Self:
        """A reader that may also post to the inbox."""
        return cls(Database(folder))

    @classmethod
    def writer(cls, folder: Path, *, create: bool = False) -> Self:
        if create:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise ArchiveError(f"cannot create {folder}: {error.strerror}") from error
        else:
            cls.reader(folder).close()  # leave no lock file in a folder that holds no run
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

    def record(self, event: Event, at: float) -> int:
        """Append `event`, and return its position."""
        kind = type(event).__name__
        body = json.dumps(_adapter(kind).dump_python(event), allow_nan=False)
        with self.database.migration():
            sql = "INSERT INTO events (kind, key, at, body) VALUES (?, ?, ?, ?)"
            return self.database.insert(sql, (kind, event.key, at, body))

    def add_step(self, position: int, step: Mapping[str, Any]) -> None:
        """What only the search needs of an event, kept apart so that readers can skip it."""
        body = json.dumps(step, allow_nan=False, separators=(",", ":"))
        self.database.query("INSERT INTO steps VALUES (?, ?)", (position, body))

    def step(self, position: int) -> dict[str, Any] | None:
        rows = self.database.query("SELECT body FROM steps WHERE event = ?", (position,))
        return json.loads(rows[0][0]) if rows else None

    def gradings(self) -> list[str]:
        """The graders that the run has had, oldest first. The first has no name."""
        return ["", *(event.grading for event in self.events(Regraded))]

    def entries(self, after: int = 0) -> list[Entry[Event]]:
        """Those from the start are kept, so that all who read the whole run share one decoding."""
        kept, last = self._entries, self._entries[-1].position if self._entries else 0
        sql = "SELECT seq, at, kind, body FROM events WHERE seq > ? ORDER BY seq"
        rows = self.database.query(sql, (max(after, last),))
        new = [Entry(position, at, self._decode(kind, body)) for position, at, kind, body in rows]
        if after > last:
            return new
        kept += new
        return kept[bisect(kept, after, key=lambda entry: entry.position) :]

    def events(self, kind: type[E]) -> list[E]:
        sql = "SELECT body FROM events WHERE kind = ? ORDER BY seq"
        rows = self.database.query(sql, (kind.__name__,))
        return [self._decode(kind.__name__, body) for (body,) in rows]

    def count(self, kind: type[Event]) -> int:
        sql = "SELECT count(*) FROM events WHERE kind = ?"
        return int(self.database.query(sql, (kind.__name__,))[0][0])

    def clear(self) -> None:
        """Forget a run that never got going. Its calls stay, since they were paid for."""
        for table in ("events", "steps", "tasks", "decisions"):
            self.database.query(f"DELETE FROM {table}")
        self._entries = []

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
