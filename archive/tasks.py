"""The run's own copy of its tasks, so that its folder stands alone."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from archive.database import Database
from archive.errors import NotFound


class TaskLabel(NamedTuple):
    """What can be known of a task without reading its texts."""

    task_id: str
    split: str
    category: str
    group: str


class TaskLog:
    """A record is JSON data with at least a label's fields, `query`, `context` and `messages`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, digest: str, split: str, record: Mapping[str, Any]) -> None:
        body = json.dumps(_map_texts(record, self._database.put_text), default=str, skipkeys=True)
        sql = "INSERT INTO tasks (digest, split, body) VALUES (?, ?, ?)"
        self._database.query(sql, (digest, split, body))

    def get(self, digest: str) -> dict[str, Any]:
        rows = self._database.query("SELECT body FROM tasks WHERE digest = ?", (digest,))
        if not rows:
            raise NotFound(f"no task has the digest {digest}")
        return _map_texts(json.loads(rows[0][0]), self._database.text)

    def labels(self) -> dict[str, TaskLabel]:
        """By digest."""
        return {
            digest: TaskLabel(body["task_id"], split, body["category"], body["group"])
            for digest, split, body in self._rows()
        }

    def records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Split and record, in the order in which they were added."""
        texts: dict[str, str] = {}  # many tasks share one context

        def read(sha: str) -> str:
            if sha not in texts:
                texts[sha] = self._database.text(sha)
            return texts[sha]

        for _, split, body in self._rows():
            yield split, _map_texts(body, read)

    def _rows(self) -> Iterator[tuple[str, str, Any]]:
        sql = "SELECT digest, split, body FROM tasks ORDER BY position"
        for digest, split, body in self._database.query(sql):
            yield digest, split, json.loads(body)


def _map_texts(record: Mapping[str, Any], convert: Any) -> dict[str, Any]:
    return {
        **record,
        "query": convert(record["query"]),
        "context": convert(record["context"]),
        "messages": [
            {**m, "content": _map_content(m["content"], convert)} for m in record["messages"]
        ],
    }


def _map_content(content: Any, convert: Any) -> Any:
    """A list of parts, which may hold a whole image, is stored as the text of its JSON."""
    if isinstance(content, str):
        return convert(content)
    if isinstance(content, Mapping):
        return json.loads(convert(content["parts"]))
    return {"parts": convert(json.dumps(content, default=str))}
