"""Work that was accepted and is not done. It lives in the store, so it outlives the process."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

from evolver.knowledge.skills.draft import Episode
from evolver.knowledge.store import Store

LEASE = 3600.0  # seconds; work whose process has died or failed is taken up again after this
_TRIES = 3


@dataclass(frozen=True)
class Backlog:
    store: Store

    def put(self, episode: Episode, *, admitted: bool, due: float) -> None:
        """Work that is due at once was cut short and has not failed, so its tries start anew."""
        body = {"state": asdict(episode), "admitted": admitted}
        self.store.query(
            "INSERT INTO knowledge_backlog (org, job, body, due) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (org, job) DO UPDATE SET body = excluded.body, due = excluded.due"
            + ("" if due else ", tries = 0"),
            *(self.store.organisation, episode.job, json.dumps(body), due),
        )

    def take(self, now: float) -> list[tuple[Episode, bool]]:
        """What is due, and whether it was admitted. No one else gets it until its lease ends."""
        store, org = self.store, self.store.organisation
        due = "SELECT job, body FROM knowledge_backlog WHERE org = ? AND due <= ? AND tries < ?"
        lease = "UPDATE knowledge_backlog SET due = ?, tries = tries + 1 WHERE org = ? AND job = ?"
        with store.exclusively():  # RETURNING would need SQLite 3.35
            rows = store.query(due, org, now, _TRIES)
            for job, _ in rows:
                store.query(lease, now + LEASE, org, job)
        bodies = (json.loads(body) for _, body in sorted(rows))
        return [(Episode.of(body["state"]), body["admitted"]) for body in bodies]

    def size(self) -> int:
        sql = "SELECT count(*) FROM knowledge_backlog WHERE org = ?"
        return int(self.store.query(sql, self.store.organisation)[0][0])

    def release(self) -> None:
        """Make all of it due, whatever its lease and however often it has failed."""
        sql = "UPDATE knowledge_backlog SET due = 0, tries = 0 WHERE org = ?"
        self.store.query(sql, self.store.organisation)

    def remove(self, job: str) -> None:
        sql = "DELETE FROM knowledge_backlog WHERE org = ? AND job = ?"
        self.store.query(sql, self.store.organisation, job)
