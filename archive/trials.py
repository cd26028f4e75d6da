"""Trials: one candidate on one task."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from archive.database import Database
from archive.errors import ArchiveError, NotFound
from archive.usage import Usage, total


@dataclass(frozen=True, kw_only=True)
class Trial:
    key: str  # names all of its inputs
    candidate: str
    task: str  # the task's digest
    repeat: int = 0
    status: str  # `answered`, or how the candidate failed
    graded: bool = True
    metrics: Mapping[str, float]  # at least score, fitness, tokens and calls
    failure_mode: str = ""
    label: str = ""  # the gold one, under a metric of the whole set
    predicted: str = ""  # the label that the answer gave, if any
    bills: Sequence[tuple[str, Usage]] = ()  # every call that it needed, by key, in order
    grading: str = ""  # names its grader, where that is not the one that the run began with

    @property
    def score(self) -> float:
        return self.metrics["score"]

    @property
    def cost(self) -> Usage:
        """With the judge's calls, which `metrics["tokens"]` leaves out."""
        return total(usage for _, usage in self.bills)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The texts of a trial, kept apart because they can be long and are seldom read."""

    answer: str = ""
    feedback: str = ""
    detail: Mapping[str, Any] = field(default_factory=dict)
    steps: Sequence[Sequence[str]] = ()  # title and text
    grade_metrics: Sequence[str] = ("partial",)  # those of its metrics that are not the runtime's


class TrialLog:
    def __init__(self, database: Database, gradings: Callable[[], Sequence[str]]) -> None:
        self._database = database
        self._gradings = gradings

    def add(self, trial: Trial, evidence: Evidence, seconds: float) -> None:
        with self._database.transaction():
            stored = self._database.put_text(json.dumps(vars(evidence), allow_nan=False))
            body = json.dumps({**vars(trial), "evidence": stored}, allow_nan=False)
            row = (trial.key, trial.candidate, seconds, body)
            self._database.query("INSERT INTO trials VALUES (?, ?, ?, ?)", row)

    def forget(self, candidate: str) -> None:
        """Only for trials that no commit has counted. Their calls stay."""
        self._database.query("DELETE FROM trials WHERE candidate = ?", (candidate,))

    def get(self, key: str) -> Trial | None:
        rows = self._database.query("SELECT body FROM trials WHERE key = ?", (key,))
        return _decode(rows[0][0]) if rows else None

    def count(self) -> int:
        return int(self._database.query("SELECT count(*) FROM trials")[0][0])

    def evidence(self, key: str) -> Evidence:
        stored = json.loads(self._field(key, "body"))["evidence"]
        return Evidence(**json.loads(self._database.text(stored)))

    def seconds(self, key: str) -> float:
        return float(self._field(key, "seconds"))

    def of(self, candidate: str) -> list[Trial]:
        """A candidate's trials on every split, under the latest grader that saw it, by task."""
        rows = self._database.query("SELECT body FROM trials WHERE candidate = ?", (candidate,))
        trials = sorted((_decode(body) for (body,) in rows), key=lambda t: (t.task, t.repeat))
        seen = {trial.grading for trial in trials}
        if seen <= {""}:
            return trials
        latest = next((name for name in reversed(self._gradings()) if name in seen), "")
        return [trial for trial in trials if trial.grading == latest]

    def since(self, position: int = 0) -> Iterator[tuple[int, float, Trial]]:
        """Position, seconds taken and trial, in the order in which they ended."""
        sql = "SELECT rowid, seconds, body FROM trials WHERE rowid > ? ORDER BY rowid"
        for rowid, seconds, body in self._database.stream(sql, (position,)):
            yield rowid, seconds, _decode(body)

    def _field(self, key: str, column: str) -> Any:
        rows = self._database.query(f"SELECT {column} FROM trials WHERE key = ?", (key,))
        if not rows:
            raise NotFound(f"no trial has the key {key}")
        return rows[0][0]


def _decode(body: str) -> Trial:
    try:
        fields = json.loads(body)
        del fields["evidence"]
        fields["bills"] = tuple((key, Usage(*usage)) for key, usage in fields["bills"])
        return Trial(**fields)
    except (KeyError, TypeError, ValueError) as error:
        raise ArchiveError("the journal is damaged: a trial cannot be read") from error
