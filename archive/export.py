"""The plain files of a run's folder. Each is a view of the journal and can be made again."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from archive.errors import ArchiveError
from archive.events import Event, Generation, Proposal, Regraded
from archive.hashing import short
from archive.history import Candidate, History
from archive.journal import Journal

TRACES = ("generation", "candidate", "failure", "task")
_EXCERPT = 2000  # characters of an answer in a trace; the journal has all of it


def write_file(path: Path, text: str) -> None:
    """Readers see the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with _writing(path):
        try:
            draft.write_bytes(text.encode("utf-8", "backslashreplace"))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def source_path(folder: Path, sha: str, suffix: str) -> Path:
    return folder / "archive" / f"protocol_{short(sha)}{suffix}"


def best_path(folder: Path, suffix: str) -> Path:
    return folder / f"best{suffix}"


class Exporter:
    """Writes every derived file afresh; `sync` then adds what the journal has gained."""

    def __init__(self, journal: Journal, folder: Path) -> None:
        self.history = History(journal)
        self._journal = journal
        self._folder = folder
        self._labels = journal.tasks.labels()
        self._trial_position = 0
        self._best = ""
        with _writing(folder / "archive"):
            self._trace_path("task").parent.mkdir(parents=True, exist_ok=True)
        for name in TRACES:
            write_file(self._trace_path(name), "")
        self._export([*self.history.proposals, *self.history.generations])

    def sync(self) -> None:
        self._export(self.history.refresh())

    def _export(self, events: list[Event]) -> None:
        proposals = [event for event in events if isinstance(event, Proposal)]
        regraded = (s.sha for e in events if isinstance(e, Regraded) for s in e.standings)
        self._write_candidates(proposals, set(regraded))
        self._append("candidate", map(_proposal_line, proposals))
        self._append("generation", (asdict(e) for e in events if isinstance(e, Generation)))
        failures: list[dict[str, Any]] = []
        self._append("task", self._trial_lines(failures))
        self._append("failure", map(self._with_evidence, failures))

    def _write_candidates(self, proposals: list[Proposal], changed: set[str]) -> None:
        history, suffix = self.history, self.history.started.suffix
        changed |= {sha for p in proposals for sha in (*p.parents, *(s.sha for s in p.standings))}
        for proposal in proposals:
            if proposal.fate == "accepted" and (sha := proposal.sha):
                write_file(source_path(self._folder, sha, suffix), history.source(sha))
                changed.add(sha)
        for sha in changed & history.candidates.keys():
            text = json.dumps(_metadata(history.candidates[sha]), indent=2)
            write_file(source_path(self._folder, sha, "_meta.json"), text + "\n")
        if history.best != self._best:
            write_file(best_path(self._folder, suffix), history.source(history.best))
            self._best = history.best

    def _trial_lines(self, failures: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        bounded = self.history.started.bounded
        for position, seconds, trial in self._journal.trials.since(self._trial_position):
            self._trial_position = position
            label = self._labels[trial.task]
            line = {
                "trial": trial.key,
                "sha": trial.candidate,
                "task_id": label.task_id,
                "split": label.split,
                "status": trial.status,
                "failure_mode": trial.failure_mode or None,
            }
            if trial.status != "answered" or (bounded and trial.score < 1):
                failures.append(line)
            yield {**line, "seconds": round(seconds, 4), "metrics": trial.metrics}

    def _with_evidence(self, line: dict[str, Any]) -> dict[str, Any]:
        evidence = self._journal.trials.evidence(line["trial"])
        texts = {"answer": evidence.answer[:_EXCERPT], "feedback": evidence.feedback[:_EXCERPT]}
        return {**line, **texts, "detail": evidence.detail}

    def _append(self, name: str, lines: Iterable[dict[str, Any]]) -> None:
        path = self._trace_path(name)
        with _writing(path), path.open("a", encoding="utf-8") as trace:
            trace.writelines(json.dumps(line) + "\n" for line in lines)

    def _trace_path(self, name: str) -> Path:
        return self._folder / "archive" / "_logs" / f"{name}_trace.jsonl"


def _metadata(candidate: Candidate) -> dict[str, Any]:
    parent = candidate.parents[0] if candidate.parents else None
    return {**candidate.row(), "parent_sha": parent, "notes": candidate.proposal.notes}


def _proposal_line(proposal: Proposal) -> dict[str, Any]:
    return {**asdict(proposal), "cost": proposal.cost._asdict()}


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ArchiveError(f"cannot write {path}: {error.strerror}") from error
