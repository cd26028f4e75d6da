"""The skills that wait for approval in a run's knowledge store."""

from __future__ import annotations

import json
from pathlib import Path

from archive.journal import Journal
from evolver.errors import BadInput
from evolver.inspection.scores import Row
from evolver.knowledge.location import BASE, open_store
from evolver.knowledge.record import Record, Status
from evolver.knowledge.store import Store
from evolver.settings.merge import resolve
from evolver.text.terminal import safe

_STATUSES: dict[str, Status] = {"approve": "approved", "reject": "rejected"}


def waiting(folder: Path) -> list[Row]:
    if (store := _store(folder)) is None:
        return []
    with store:
        return [_row(record) for record in store.records(["skill"], ["pending_review"])]


def decide(folder: Path, id: str, decision: str) -> list[Row]:
    """Returns those that still wait."""
    if decision not in _STATUSES:
        raise BadInput(f"a skill's decision is approve or reject, not {decision!r}")
    if id not in (row["id"] for row in waiting(folder)) or (store := _store(folder)) is None:
        raise BadInput(f"no skill {id!r} waits for approval")
    with store:
        store.set_status([id], _STATUSES[decision])
    return waiting(folder)


def _store(folder: Path) -> Store | None:
    with Journal.reader(folder) as journal:
        saved, [base] = journal.settings, journal.decision(BASE) or ["."]
    if not saved.get("knowledge"):
        return None
    return open_store(resolve({}, saved=saved).knowledge, create=False, base=Path(base))


def _row(record: Record) -> Row:
    """Nothing is cut, since the person approves all of it."""
    texts = {name: safe(getattr(record, name)) for name in ("id", "name", "description")}
    whole = {"problem": record.problem, **record.data, "provenance": record.provenance}
    return {**texts, "body": safe(json.dumps(whole, indent=2, ensure_ascii=False))}
