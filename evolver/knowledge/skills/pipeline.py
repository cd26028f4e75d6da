"""EXTRACT, VALIDATE, REGISTER, INDEX. Each stage leaves one log entry, and may end the work."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from evolver.errors import EvolverError
from evolver.knowledge.model import Embedder, Llm, json_object
from evolver.knowledge.record import LogEntry, Record, Status, record_id
from evolver.knowledge.skills.draft import Episode, SkillDraft
from evolver.knowledge.skills.prompts import DUPLICATE_PROMPT, EXTRACT_PROMPT, QUALITY_PROMPT, fill
from evolver.knowledge.skills.safety import danger
from evolver.knowledge.store import STATUSES, Store
from evolver.models.vectors import Embedding
from evolver.settings.knowledge import KnowledgeSettings

LIKELY_DUPLICATE = 0.85  # opposites reach 0.95, so the model has the last word
SKIPS_REVIEW = 0.8
_COMPARED = 3

# Does one named step with the store. The result is JSON data, so that a run can journal it.
Reach = Callable[[str, Callable[[Store], Any]], Awaitable[Any]]


class _Refused(Exception):
    """No skill comes of this episode, and trying again would not change that."""


@dataclass(frozen=True)
class Pipeline:
    """For one episode."""

    episode: Episode
    llm: Llm
    embed: Embedder
    reach: Reach
    settings: KnowledgeSettings

    async def run(self) -> Record | None:
        """The new skill, or None if a stage refused it. An outage is logged and raised."""
        with suppress(_Refused):
            async with self._stage("EXTRACT") as say:
                draft = await self._extract()
                say(draft.name)
            async with self._stage("VALIDATE") as say:
                draft, embedding = await self._validate(draft)
                say(f"quality {draft.quality_score:g}")
            async with self._stage("REGISTER") as say:
                record = self._record(draft)
                await self.reach("register", lambda store: store.add([record]))
                say(f"{record.id} is {record.status}")
            async with self._stage("INDEX") as say:
                await self.reach("index", lambda store: store.index(record.id, embedding))
                say(f"embedded with {embedding.model}")
            return replace(record, embedding=embedding)
        return None

    async def log(self, stage: str, outcome: str, detail: str) -> None:
        entry = LogEntry(self.episode.job, stage, outcome, detail, time.time())
        await self.reach(f"log/{stage}/{outcome}", lambda store: store.log(entry))

    @asynccontextmanager
    async def _stage(self, stage: str) -> AsyncIterator[Callable[[str], None]]:
        said: list[str] = []
        try:
            yield said.append
        except _Refused as refusal:
            await self.log(stage, "refused", str(refusal))
            raise
        except Exception as error:
            # Others read this log, and only our own messages are known to hold no key.
            cause = str(error) if isinstance(error, EvolverError) else type(error).__name__
            with suppress(EvolverError):
                await self.log(stage, "failed", cause)
            raise
        await self.log(stage, "passed", "; ".join(said))

    async def _extract(self) -> SkillDraft:
        reply = await self.llm(fill(EXTRACT_PROMPT, **vars(self.episode)))
        try:
            return SkillDraft.parse(reply)
        except ValueError as error:
            raise _Refused(str(error)) from None

    async def _validate(self, draft: SkillDraft) -> tuple[SkillDraft, Embedding]:
        """The free checks come first."""
        if missing := draft.missing():
            raise _Refused(f"incomplete: no {', '.join(missing)}")
        if why := danger(draft, self.settings.allowed_tools):
            raise _Refused(f"unsafe: {why}")
        [embedding] = await self.embed([self._record(draft).key_text])
        await self._refuse_duplicate(draft, embedding)
        return await self._rated(draft), embedding

    async def _refuse_duplicate(self, draft: SkillDraft, embedding: Embedding) -> None:
        def likely(store: Store) -> list[tuple[str, dict[str, Any]]]:
            # The rejected too, or a reviewer would have to reject them again and again.
            hits = store.search(embedding, kinds=["skill"], statuses=STATUSES, limit=_COMPARED)
            return [(hit.record.id, hit.record.data) for hit in hits if hit[1] > LIKELY_DUPLICATE]

        for id, stored in await self.reach("duplicates", likely):
            reply = await self.llm(fill(DUPLICATE_PROMPT, stored=stored, new=_unrated(draft)))
            if json_object(reply, "same").get("same") is True:
                raise _Refused(f"a duplicate of {id}")

    async def _rated(self, draft: SkillDraft) -> SkillDraft:
        reply = await self.llm(fill(QUALITY_PROMPT, skill=_unrated(draft)))
        found = json_object(reply, "quality_score")
        quality, reuse = (_score(found.get(f"{n}_score")) for n in ("quality", "reusability"))
        if quality is None:
            raise _Refused("the reply holds no quality score from 0 to 1")
        if quality < self.settings.min_quality:
            raise _Refused(f"quality {quality:g} is below {self.settings.min_quality:g}")
        return replace(draft, quality_score=quality, reusability_score=reuse or 0.0)

    def _record(self, draft: SkillDraft) -> Record:
        trusted = self.settings.auto_approve and draft.quality_score >= SKIPS_REVIEW
        status: Status = "auto_approved" if trusted else "pending_review"
        return Record(
            id=record_id("skill", _unrated(draft)),
            kind="skill",
            name=draft.name,
            description=draft.description,
            data=draft.to_json(),
            provenance={
                "agent_id": self.episode.agent_id,
                "session_id": self.episode.session_id,
                "org_id": self.settings.organisation,
                "job": self.episode.job,
            },
            status=status,
        )


def _unrated(draft: SkillDraft) -> dict[str, Any]:
    return {name: value for name, value in draft.to_json().items() if not name.endswith("_score")}


def _score(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value <= 1 else None
