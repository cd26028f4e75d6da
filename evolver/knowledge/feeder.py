"""Gives the store each gain that a run confirms. It sees the train split alone."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from archive.events import Note, Proposal
from archive.hashing import short
from evolver.engine.interfaces import Directive
from evolver.engine.slot import Slot
from evolver.engine.statistics import Interval, gain_interval
from evolver.engine.view import RunView
from evolver.knowledge.cases import Case
from evolver.knowledge.pool import Library, Pool
from evolver.knowledge.record import Record, record_id
from evolver.knowledge.skills.backlog import Backlog
from evolver.knowledge.skills.draft import Episode
from evolver.knowledge.skills.pipeline import Pipeline
from evolver.knowledge.store import Store
from evolver.settings.groups import Settings
from evolver.settings.models import OFFLINE, is_local

TOPIC = "knowledge"
_SKILL_CALLS, _PROMPT_BYTES = 3, 10_000  # room in the budget that drawing a skill asks for


class Feeder:
    """The commit waits for the write, so no gain is lost at exit. No cooldown applies."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.knowledge
        self._library = Library(settings)
        architect = settings.models.model("architect")
        writes = architect not in (None, OFFLINE) and not is_local(architect)
        self.roles = ("architect",) if writes and self._settings.skills else ()

    def stop_reason(self, view: RunView) -> str | None:
        return None

    async def steer(self, slot: Slot) -> Directive | None:
        pool = await self._library.pool(slot)  # first, so that the run never reads its own gains
        view = slot.view
        fed = any(note.topic == TOPIC and note.name == view.champion for note in view.notes)
        if fed or not (confirmed := _confirmed_gain(slot)):
            return None
        line = _line(view)
        case = _case(slot, line, *confirmed)
        record = _record(slot, pool, line, case)
        await self._library.pinned(slot, f"{view.champion}/case", lambda store: store.add([record]))
        skill = await self._draw_skill(slot, _episode(record, line, case)) if self.roles else None
        data = {"case": record.id, "skill": skill and skill.id, "gain": case.gain}
        return Directive(notes=(Note(topic=TOPIC, name=view.champion, data=data),))

    async def _draw_skill(self, slot: Slot, episode: Episode) -> Record | None:
        async def reach(name: str, step: Callable[[Store], Any]) -> Any:
            return await self._library.pinned(slot, f"{slot.view.champion}/{name}", step)

        def affordable() -> bool:
            most = slot.shop.gateway.headroom("architect", _PROMPT_BYTES)
            return slot.allowance.covers(most.times(_SKILL_CALLS))

        # A call that the budget refused would take the new champion's commit with it.
        if not slot.decide("affordable", affordable):
            await reach("backlog", lambda store: Backlog(store).put(episode, admitted=True, due=0))
            return None
        models = await self._library.models(slot)
        return await Pipeline(episode, models.ask, models.embed, reach, self._settings).run()


def _confirmed_gain(slot: Slot) -> tuple[Interval, int] | None:
    """The champion's lead over the seed and its tasks, if the 95% interval lies above zero."""
    view, problem = slot.view, slot.problem
    seed = view.marks.get(view.seed, {})
    leads = {
        task: mark.value - before
        for task, mark in view.marks.get(view.champion, {}).items()
        if mark.value is not None and task in seed and (before := seed[task].value) is not None
    }
    if not leads:
        return None
    values, groups = list(leads.values()), [problem.train_tasks[task].group for task in leads]
    if len(problem.train_tasks) == 1:  # a program's one score is no sample of anything
        interval = Interval(values[0], values[0], values[0])
    else:
        interval = gain_interval(values, groups, bounded=problem.bounded)
    return (interval, len(leads)) if interval.verdict == "improved" else None


def _line(view: RunView) -> list[Proposal]:
    """The proposals from the seed's child to the champion."""
    line = [view.candidates[view.champion]]
    while line[-1].parents and (parent := view.candidates[line[-1].parents[0]]).sha != view.seed:
        line.append(parent)
    return line[::-1]


def _case(slot: Slot, line: Sequence[Proposal], gain: Interval, tasks: int) -> Case:
    view, keys = slot.view, ("recalled_operators", "operators")
    return Case(
        mode=slot.problem.contract.name,
        seed=slot.source(view.seed),
        parent=slot.source(next(iter(line[-1].parents), view.seed)),
        champion=slot.source(view.champion),
        operators=[name for made in line for key in keys for name in made.notes.get(key, ())],
        gain=gain.mean,
        ci_low=gain.low,
        tasks=tasks,
    )


def _record(slot: Slot, pool: Pool, line: Sequence[Proposal], case: Case) -> Record:
    """Approved, since it was measured, and whoever replays it measures it again."""
    view, shop = slot.view, slot.shop
    folder = shop.journal.database.folder
    return Record(
        id=record_id("case", view.seed, view.champion),
        kind="case",
        name=f"{case.gain:+.3g} from {short(view.seed)} to {short(view.champion)}",
        description="; ".join(filter(None, (made.intent for made in line))),
        problem=pool.scenario,
        data=asdict(case),
        provenance={
            "run": folder.name if folder else "",
            "proposal": str(line[-1].number),
            "worker_model": shop.settings.models.worker_model or "",
            "org_id": shop.settings.knowledge.organisation,
        },
        status="auto_approved",
        embedding=pool.embedding,
    )


def _episode(record: Record, line: Sequence[Proposal], case: Case) -> Episode:
    diff = difflib.unified_diff(case.seed.splitlines(), case.champion.splitlines(), lineterm="")
    summary = f"Edits to a {case.mode} seed gained {case.gain:.3g} on {case.tasks} training tasks."
    return Episode(
        reflection={"success": True, "summary": summary},
        plan=[made.intent for made in line],
        tool_results=["\n".join(diff)],
        agent_id="evolver",
        session_id=record.provenance["run"],
    )
