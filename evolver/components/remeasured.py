"""Where a score varies, as a time does, a child has to win again and again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice

from evolver.engine.interfaces import Evaluation, Evaluator
from evolver.engine.scoring import paired_gain
from evolver.engine.slot import Slot
from evolver.tasks.task import Task
from evolver.text import numbers
from evolver.trials.measurements import luck, typical
from evolver.trials.noise import affordable_pairs, fresh_repeat

_SEED_REPEATS = 3
_LOOKS = (4, 8, 16, 32, 64)  # after so many pairs, a duel may end early
_SURE = 0.01  # a child wins there if its lead is no likelier than this to be luck
_SURE_AT_LAST = 0.05  # lenient, since the verdict rests on measurements of its own
_FAR_BEHIND = 5  # times the spread of the first two pairs
_FAILED = "it failed, or broke a requirement, when it was measured again"


class Remeasured:
    """Around any evaluator. While no score is seen to vary, that one's word stands."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    async def evaluate(self, slot: Slot, sha: str) -> Evaluation:
        if not slot.view.proposals:
            return await self._seed(slot, sha)
        first, rival = await self._evaluator.evaluate(slot, sha), slot.rival
        tasks = [slot.problem.train_tasks[task] for who, task in slot.measured if who == sha]
        own, theirs = await slot.measure(sha, tasks), slot.view.marks.get(rival, {})
        sound = (mark.feasible and mark.value is not None for mark in (*own, *theirs.values()))
        if not (tasks and all(sound)):
            return first
        if slot.noise is None:
            # An earlier proposal may yet find noise, and a later one must not find it first.
            await slot.narrowed().catch_up(1)
        if slot.noise is None:  # a seed may be steady only because it scores nothing
            marks = {task.digest: mark for task, mark in zip(tasks, own, strict=True)}
            if first.won and (paired_gain(marks, theirs) or 0.0) > 0:
                await slot.remeasure([sha], tasks[0], fresh_repeat("winner"))
            if slot.noise is None:
                return first
        # The evaluator may have dropped it early, for one unlucky measurement.
        known = [slot.problem.train_tasks[task] for task in theirs] or tasks
        before, after, reason = await _duel(slot, rival, sha, known, slot.noise)
        if not reason:
            final = await slot.measure(sha, known)
            reason = "" if all(m.feasible and m.value is not None for m in final) else _FAILED
        won = not reason
        if len(known) > 1 or not after:
            return replace(first, rival=rival, won=won, exact=first.exact or won, reason=reason)
        score = typical(after)
        gain = score - typical(before)
        return Evaluation(rival=rival, won=won, gain=gain, score=score, reason=reason)

    async def _seed(self, slot: Slot, sha: str) -> Evaluation:
        """Alone and first, so that nothing runs side by side before it is known to be safe."""
        train, values = slot.problem.train_tasks.values(), []
        for number, task in enumerate(islice(cycle(train), _SEED_REPEATS)):
            [first] = await slot.remeasure([sha], task, 0)
            if first.value is not None:
                [again] = await slot.remeasure([sha], task, fresh_repeat("seed", number))
                values += [] if again.value is None else [again.value]
        found = await self._evaluator.evaluate(slot, sha)
        if slot.noise is None or len(train) > 1 or not values:
            return found
        return replace(found, score=typical(values))


async def _duel(
    slot: Slot, rival: str, child: str, tasks: Sequence[Task], seconds: float
) -> tuple[list[float], list[float], str]:
    """Fresh measurements of both, in pairs, until it is clear enough; and why the child lost."""
    most = slot.settings.program.measurements or affordable_pairs(seconds) // 2
    rng = slot.rng(f"duel/{rival}/{child}")
    before: list[float] = []
    after: list[float] = []
    for number, task in enumerate(islice(cycle(rng.sample(tasks, len(tasks))), most), 1):
        order = rng.sample([rival, child], 2)
        marks = await slot.remeasure(order, task, fresh_repeat(rival, child, number))
        old, new = (marks[order.index(sha)] for sha in (rival, child))
        if new.value is None or not new.feasible:
            return before, after, _FAILED
        if old.value is not None:
            before.append(old.value)
            after.append(new.value)
        if len(after) == 2 and _far_behind(before, after):
            return before, after, _told(slot, before, after)
        if len(after) in _LOOKS and number < most:
            chance = luck(before, after)
            # The fewer pairs are left, the better it must stand to have a hope.
            if not _SURE < chance <= 1 - number / most:
                return before, after, "" if chance <= _SURE else _told(slot, before, after)
    # With very few pairs, winning them all is the most that can be asked.
    won = not after or luck(before, after) <= max(_SURE_AT_LAST, 0.5 ** len(after))
    return before, after, "" if won else _told(slot, before, after)


def _told(slot: Slot, before: Sequence[float], after: Sequence[float]) -> str:
    measured = float if slot.view.objective.version else slot.problem.measured

    def figure(values: Sequence[float]) -> str:
        low, high = min(map(measured, values)), max(map(measured, values))
        return (
            f"{numbers.score(measured(typical(values)), bounded=False)} ({low:.4g} to {high:.4g})"
        )

    verdict = (
        "luck could explain that lead" if typical(after) > typical(before) else "that is no gain"
    )
    return (
        f"in {numbers.count(len(after), 'pair')} of fresh measurements it had {figure(after)} "
        f"and its rival {figure(before)}; {verdict}"
    )


def _far_behind(before: Sequence[float], after: Sequence[float]) -> bool:
    spread = max(before) - min(before) + max(after) - min(after)
    return min(before) - max(after) > _FAR_BEHIND * spread
