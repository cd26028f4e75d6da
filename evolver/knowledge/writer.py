"""Gives the store each gain that a run confirms. It sees the train split alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from archive.events import Note, Proposal
from archive.hashing import short
from archive.usage import total
from evolver.engine.interfaces import Directive
from evolver.engine.services import Connected
from evolver.engine.slot import Slot
from evolver.engine.view import RunView
from evolver.knowledge.cases import StoredCase
from evolver.knowledge.pool import Library, Pool
from evolver.knowledge.record import Record, record_id
from evolver.knowledge.skills.backlog import Backlog
from evolver.knowledge.skills.draft import Episode
from evolver.knowledge.skills.pipeline import Pipeline
from evolver.knowledge.store import Store
from evolver.settings.groups import Settings
from evolver.settings.models import OFFLINE, is_local
from evolver.text.forms import form_of
from evolver.trials.objective import GradedScore, Mark
from evolver.trials.statistics import Interval, gain_interval

TOPIC = "knowledge"
_SKILL_CALLS, _PROMPT_BYTES = 3, 10_000  # room in the budget that drawing a skill asks for
_DEFERRED = "The budget has no room to draw a skill. `evolver knowledge drain` can do it later."


class KnowledgeWriter(Connected):
    """The commit waits for the write, so no gain is lost at exit. No cooldown applies."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.knowledge
        self._library = Library(settings)
        architect = settings.models.model("architect")
        writes = architect not in (None, OFFLINE) and not is_local(architect)
        self.roles = ("architect",) if writes and self._settings.skills else ()

    async def steer(self, slot: Slot) -> Directive | None:
        if slot.number == 0:  # before any gain, so that the run never reads its own
            await self._library.take_pool(self.services, slot)
        view = slot.view
        if view.champion in (view.seed, *(n.name for n in view.notes if n.topic == TOPIC)):
            return None
        leads = await _leads(slot)
        found: dict[str, Any] = {"case": None, "skill": None, "trials": len(slot.measured)}
        if gain := _confirmed(slot, leads):
            line = _line(view)
            case = _case(slot, line, gain, len(leads))
            folder = self.services.journal.database.folder
            record = _record(
                slot, folder.name if folder else "", self._library.pool(slot), line, case
            )
            await self._library.pinned(
                self.services, f"{view.champion}/case", lambda s: s.add([record])
            )
            skill = self.roles and await self._draw_skill(slot, _episode(slot, record, line, case))
            found |= {"case": record.id, "skill": skill.id if skill else None}
        return Directive(notes=(Note(topic=TOPIC, name=view.champion, data=found),))

    async def _draw_skill(self, slot: Slot, episode: Episode) -> Record | None:
        async def reach(name: str, step: Callable[[Store], Any]) -> Any:
            return await self._library.pinned(self.services, f"{slot.view.champion}/{name}", step)

        def affordable() -> bool:
            most = self.services.gateway.headroom("architect", _PROMPT_BYTES)
            return slot.allowance.covers(total([*slot.bills().values(), most.times(_SKILL_CALLS)]))

        # A call that the budget refused would take the new champion's commit with it.
        if not slot.decide("affordable", affordable):
            await reach("backlog", lambda store: Backlog(store).put(episode, admitted=True, due=0))
            slot.notify(_DEFERRED)
            return None
        models = self._library.models(slot)
        return await Pipeline(episode, models.ask, models.embed, reach, self._settings).run()


async def _leads(slot: Slot) -> dict[str, float]:
    """Of the champion over the seed, by task. It may have won on other tasks, so it takes these."""
    view, graded = slot.view, GradedScore(slot.problem.bounded, metric=slot.problem.metric)

    async def value(task: str, mark: Mark) -> float | None:
        """On the user's own measure: a goal's proxy may be gamed, and means nothing elsewhere."""
        proxy = view.objective.version
        return (await graded.mark(slot.case(task, mark).trial) if proxy else mark).value

    seed, own = view.marks[view.seed], dict(view.marks[view.champion])
    unseen = [slot.problem.train_tasks[task] for task in seed if task not in own]
    if unseen and slot.affords(view.champion, len(unseen)):
        marks = await slot.measure(view.champion, unseen)
        own |= {task.digest: mark for task, mark in zip(unseen, marks, strict=True)}
    pairs = [(t, await value(t, own[t]), await value(t, seed[t])) for t in seed if t in own]
    return {task: now - was for task, now, was in pairs if now is not None and was is not None}


def _confirmed(slot: Slot, leads: dict[str, float]) -> Interval | None:
    """The gain, if its 95% interval lies above zero."""
    if not leads:
        return None
    tasks, values = slot.problem.train_tasks, list(leads.values())
    if len(tasks) == 1 and not slot.problem.bounded:  # a program's one score is no sample
        gain = Interval(values[0], values[0], values[0])
    else:
        groups = [tasks[task].group for task in leads]
        gain = gain_interval(values, groups, bounded=slot.problem.bounded)
    return gain if gain.verdict == "improved" else None


def _line(view: RunView) -> list[Proposal]:
    """The proposals from the seed's child to the champion."""
    return [view.candidates[sha] for sha in view.line(view.champion)[::-1] if sha != view.seed]


def _case(slot: Slot, line: Sequence[Proposal], gain: Interval, tasks: int) -> StoredCase:
    view, keys = slot.view, ("recalled_operators", "operators")
    return StoredCase(
        mode=slot.problem.contract.name,
        seed=slot.source(view.seed),
        parent=slot.source(next(iter(line[-1].parents), view.seed)),
        champion=slot.source(view.champion),
        operators=[name for made in line for key in keys for name in made.notes.get(key, ())],
        gain=gain.mean,
        ci_low=gain.low,
        tasks=tasks,
    )


def _record(slot: Slot, run: str, pool: Pool, line: Sequence[Proposal], case: StoredCase) -> Record:
    """Approved, since it was measured, and whoever replays it measures it again."""
    view = slot.view
    return Record(
        id=record_id("case", view.seed, view.champion),
        kind="case",
        name=f"{case.gain:+.3g} from {short(view.seed)} to {short(view.champion)}",
        description="; ".join(filter(None, (made.intent for made in line))),
        problem=pool.scenario,
        data=asdict(case),
        provenance={
            "run": run,
            "proposal": str(line[-1].number),
            "worker_model": slot.settings.models.worker_model or "",
            "org_id": slot.settings.knowledge.organisation,
        },
        status="auto_approved",
        embedding=pool.embedding,
    )


def _episode(slot: Slot, record: Record, line: Sequence[Proposal], case: StoredCase) -> Episode:
    diff = form_of(slot.problem.contract.suffix).diff(case.seed, case.champion)
    summary = f"Edits to a {case.mode} seed gained {case.gain:.3g} on {case.tasks} training tasks."
    return Episode(
        reflection={"success": True, "summary": summary},
        plan=[made.intent for made in line],
        tool_results=[diff.removesuffix("\n")],
        agent_id="evolver",
        session_id=record.provenance["run"],
    )
