"""The run's side of a review: one stored pause, with the clock stopped."""

from __future__ import annotations

import asyncio
import shlex
import time
from collections.abc import Sequence
from dataclasses import asdict

from archive.hashing import digest
from evolver.engine.progress import Notice
from evolver.engine.services import Services
from evolver.engine.slot import Slot
from evolver.goals.inbox import OPEN_REVIEW, Asked, Review, Stage, reply_to, shown_name

STAGES: dict[str, tuple[Stage, ...]] = {
    "autopilot": (),
    "semi-pilot": ("plan",),
    "co-pilot": ("analysis", "plan", "scorer"),
}
REMINDER_SECONDS = 60.0
_POLL_SECONDS = 0.1


class Declined(Exception):
    """The person rejected a stage, or stopped the run. The objective stays as it is."""


class Reviewer:
    """The reviews of one round."""

    def __init__(self, slot: Slot, services: Services, metrics: Sequence[str]) -> None:
        self._slot = slot
        self._services = services
        self._metrics = metrics
        self._stages = STAGES[slot.settings.goals.review]
        self.decisions: list[dict[str, str]] = []

    async def edit_of(self, stage: Stage, summary: str, text: str, draft: str = "") -> str | None:
        """None if `text` is approved, or is not for review. Raises `Declined`."""
        if stage not in self._stages:
            return None
        slot, journal = self._slot, self._services.journal
        # The id names the text, so that no answer can ever apply to another.
        name = f"{slot.number}-{stage}-{digest(text, len(self.decisions))[:6]}"
        if not (reply := journal.decision(f"review/{name}")):
            journal.set_decision(shown_name(name), text)
            reply = reply_to(journal, name) or await self._wait(
                Review(
                    id=name,
                    stage=stage,
                    summary=summary,
                    text=text,
                    commit=slot.number,
                    metrics=self._metrics,
                    draft=draft,
                )
            )
            journal.set_decision(f"review/{name}", reply)
        decision, written = reply
        self.decisions.append({"id": name, "stage": stage, "decision": decision, "text": written})
        if decision == "reject":
            raise Declined(f"you rejected the {stage}")
        if decision == "stop":
            raise Declined("you stopped the run")
        return str(written) if decision == "edit" else None

    async def _wait(self, review: Review) -> tuple[str, str]:
        services = self._services
        folder = services.journal.database.folder
        command = shlex.join(["evolver", "review", str(folder.absolute() if folder else "DIR")])
        how = f"Waiting for your review of the {review.stage}. Answer with: {command}"
        with services.clock.stopped():
            services.journal.set_decision(OPEN_REVIEW, asdict(review))
            services.observe(Asked(how, review))
            said = time.monotonic()
            while not (reply := reply_to(services.journal, review.id)):
                await asyncio.sleep(_POLL_SECONDS)
                if time.monotonic() - said >= REMINDER_SECONDS:
                    said = time.monotonic()
                    services.observe(Notice(how))
        return reply
