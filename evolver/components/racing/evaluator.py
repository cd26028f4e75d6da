"""Race a child against the champion, and drop it once more trials are not worth their price."""

from __future__ import annotations

from evolver.components.racing import course
from evolver.components.racing.race import Race
from evolver.components.racing.trimming import trimmed
from evolver.engine.interfaces import Child, Evaluation, Slot
from evolver.engine.scoring import mean_value
from evolver.settings.groups import Settings


class Racing:
    def __init__(self, settings: Settings) -> None:
        self._size = settings.search.tasks_per_eval
        # With a size from the user, further tasks are run only when there is nothing to mend.
        self._failures = 1 if self._size else max(1, settings.architect.failure_samples)

    async def evaluate(self, slot: Slot, sha: str) -> Evaluation:
        if not slot.view.proposals:
            common = await course.score_seed(slot, sha, self._size)
            score = mean_value(await slot.measure(sha, common))
            await course.find_failures(slot, sha, self._failures, len(common))
            return Evaluation(score=score, common=tuple(task.digest for task in common))

        race = await Race.open(slot, sha)
        won = await race.run() and race.is_won()
        leader = sha if won else slot.rival
        await course.find_failures(slot, leader, self._failures, len(slot.view.common))
        reason = "" if won else race.reason()
        return Evaluation(
            rival=slot.rival, won=won, gain=race.gain, score=race.score(), reason=reason
        )

    async def trim(self, slot: Slot, child: Child) -> Child | None:
        """Only a child that shows promise on its rival's failures is worth taking apart."""
        draft = child.draft
        # Whoever hands in a child by `tell` expects that very one to be judged.
        if not child.sha or draft.parents != (slot.rival,) or draft.generator == "external":
            return None
        if child.flags or not slot.problem.bounded:
            return None
        race = await Race.open(slot, child.sha)
        if race.record is None or not await race.run(failures_only=True):
            return None
        return await trimmed(slot, child, race.mended())
