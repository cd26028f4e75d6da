"""The outer loop: analyse, plan, implement, let the engine search, and know when to end."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from archive.events import Note
from evolver.engine.interfaces import Directive
from evolver.engine.scoring import paired_gain
from evolver.engine.services import Connected, Services
from evolver.engine.slot import Slot
from evolver.engine.view import Marks, RunView
from evolver.goals.analyzer import Findings, analyze
from evolver.goals.author import Author, Brief, Refused
from evolver.goals.documents import Analysis, GoalPlan
from evolver.goals.metrics import TrialMetrics, Values, means
from evolver.goals.pause import Declined, Reviewer
from evolver.goals.ranking import Proxy, Ranking
from evolver.goals.scorer import Scorer
from evolver.settings.goals import GoalSettings
from loaders import scorer

_SECOND_LOOKS = 2
_NEW = "a new objective"
_ENDINGS = {"goal_met": "the goal is met on train", "converged": "the search has converged"}


@dataclass
class GoalLoop(Connected):
    """It keeps nothing: the objective in force and the earlier rounds are in the view."""

    goal: str
    settings: GoalSettings
    author: Author

    @property
    def roles(self) -> tuple[str, ...]:
        return self.author.roles

    async def steer(self, slot: Slot) -> Directive | None:
        """Look at the end of each generation. Act when a round is over, or on signs of gaming."""
        view, ranking = slot.view, slot.view.objective
        size = slot.settings.search.population_size
        if slot.number % size or not isinstance(ranking, Ranking):
            return None
        rounds = [note for note in view.notes if note.topic == "round"]
        since = rounds[-1].data["proposal"] if rounds else 0
        findings = await analyze(view, ranking, since)
        length = size * self.settings.goal_generations
        known = rounds and rounds[-1].data["champion"] == view.champion
        if rounds and (known or not findings.analysis.gaming):
            if view.stop or slot.number - since < length:
                return None
            if reason := self._termination(view, ranking, findings, rounds):
                return Directive(stop=reason, notes=(_round(slot, findings, _ENDINGS[reason], []),))
            # Too little of the run may be left for a new objective to bear fruit.
            if slot.allowance.progress * (slot.number + length / 2) > max(slot.number - 1, 1):
                return None
        metrics = ranking.readings.names(view)
        brief = Brief(
            slot=slot,
            goal=self.goal,
            ranking=ranking,
            findings=findings,
            metrics=metrics,
            rounds=rounds,
        )
        return await self._revise(slot, brief, Reviewer(slot, self.services, metrics))

    def restore(self, view: RunView) -> Ranking | None:
        data = next((note.data for note in reversed(view.notes) if note.topic == "objective"), None)
        ranking = view.objective
        if not (data and isinstance(ranking, Ranking) and ranking.version < data["version"]):
            return None
        plan = GoalPlan.model_validate({name: data[name] for name in GoalPlan.model_fields})
        readings, earlier = ranking.readings, ranking.proxy and ranking.proxy.scorer.seed
        seed = data.get("seed_metrics") or earlier or _seed_means(view, readings)  # for format 1
        found = Scorer(data["scorer"], [*plan.measures], seed, readings, self.services)
        return replace(ranking, proxy=Proxy(plan, found), version=data["version"])

    def _termination(
        self, view: RunView, ranking: Ranking, findings: Findings, rounds: Sequence[Note]
    ) -> str | None:
        finite = ranking.proxy and not ranking.proxy.plan.open_ended
        if finite and findings.figures["goal_met"] and not findings.analysis.gaming:
            return "goal_met"
        patience = self.settings.goal_patience
        latest = [note.data["champion"] for note in rounds[-patience:]]
        return "converged" if latest == [view.champion] * patience else None

    async def _revise(self, slot: Slot, brief: Brief, reviewer: Reviewer) -> Directive:
        current, proxy = brief.ranking.proxy, None
        try:
            brief = await _reviewed_analysis(brief, reviewer)
            plan = await self._plan(brief, reviewer)
            proxy, outcome = await self._implement(brief, plan, reviewer), _NEW
        except Declined as declined:
            outcome = str(declined)
        except Refused as refusal:
            outcome = str(refusal)
            if current and brief.findings.analysis.gaming:
                proxy = Proxy(current.plan.with_constraint(brief.findings.guard), current.scorer)
        if proxy and current and _same(proxy, current):
            proxy, outcome = None, "the planner changed nothing" if outcome == _NEW else outcome
        notes = [_round(slot, brief.findings, outcome, reviewer.decisions)]
        if proxy is None:
            return Directive(notes=tuple(notes))
        ranking = replace(brief.ranking, proxy=proxy, version=brief.ranking.version + 1)
        await _second_look(slot, ranking)
        data = {
            "version": ranking.version,
            "proposal": slot.number,
            "generation": slot.generation,
            "reason": _reason(brief.findings.analysis),
            **proxy.plan.data(),
            "scorer": proxy.scorer.source,
            "seed_metrics": dict(proxy.scorer.seed),
            "reviews": reviewer.decisions,
        }
        notes.append(Note(topic="objective", name=str(ranking.version), data=data))
        return Directive(objective=ranking, notes=tuple(notes))

    async def _plan(self, brief: Brief, reviewer: Reviewer) -> GoalPlan:
        try:
            plan = await self.author.plan(brief)
        except Refused as refusal:
            raise Refused(f"the plan was refused: {refusal}") from None
        for guard in _guards(brief):
            plan = plan.with_constraint(guard)
        summary = f"Goal: {self.goal}\n{brief.findings.summary()}"
        edited = await reviewer.edit_of("plan", summary, plan.text())
        return plan if edited is None else GoalPlan.read(edited)

    async def _implement(self, brief: Brief, plan: GoalPlan, reviewer: Reviewer) -> Proxy:
        vet = partial(_vet, self.services, brief, plan)
        current, findings = brief.ranking.proxy, brief.findings
        sound = not findings.analysis.gaming and not findings.figures["scorer_faults"]
        try:
            if current and sound and current.plan.measures == plan.measures:
                proxy = await vet(current.scorer.source)
            else:
                proxy = await self.author.implement(brief, plan, vet)
        except Refused as refusal:
            raise Refused(f"the scorer was refused: {refusal}") from None
        measures = "".join(f"\n{name}: {meaning}" for name, meaning in plan.measures.items())
        summary, text = f"The scorer passed its probes. It measures:{measures}", proxy.scorer.source
        draft = ""
        while (edited := await reviewer.edit_of("scorer", summary, text, draft)) is not None:
            try:
                return await vet(edited)
            except Refused as refusal:
                kept = "It is kept for you to mend. Approving takes the scorer as it was before."
                summary, draft = f"Your edit was refused: {refusal}\n{kept}", edited
        return proxy


def _guards(brief: Brief) -> list[str]:
    """Those that gaming has called for. A person can take one out, but the planner cannot."""
    earlier = {note.data["guard"] for note in brief.rounds if note.data["gaming"]}
    kept = [text for text in brief.current.constraints if text in earlier] if brief.current else []
    return [*kept, brief.findings.guard] if brief.findings.analysis.gaming else kept


async def _second_look(slot: Slot, ranking: Ranking) -> None:
    """Finish the evaluation of children that were dropped early, and now look best."""
    view = slot.view

    async def marks(sha: str) -> Marks:
        return {t.task: await ranking.mark(t) for t in ranking.readings.trials(view, sha)}

    champion, leads, panel = await marks(view.champion), {}, view.common
    for standing in view.ranked():
        if standing.feasible and not view.marks.get(standing.sha, {}).keys() >= set(panel):
            leads[standing.sha] = paired_gain(await marks(standing.sha), champion) or 0.0
    for sha in sorted(leads, key=lambda sha: -leads[sha])[:_SECOND_LOOKS]:
        if leads[sha] > 0 and slot.affords(sha, len(panel)):
            await slot.measure(sha, [slot.problem.train_tasks[task] for task in panel])


async def _reviewed_analysis(brief: Brief, reviewer: Reviewer) -> Brief:
    findings = brief.findings
    edited = await reviewer.edit_of("analysis", findings.summary(), findings.analysis.text())
    if edited is None:
        return brief
    return replace(brief, findings=replace(findings, analysis=Analysis.read(edited)))


async def _vet(services: Services, brief: Brief, plan: GoalPlan, source: str) -> Proxy:
    checked = await asyncio.to_thread(scorer.validate, source)
    if checked.rejection:
        raise Refused(str(checked.rejection))
    view, readings, current = brief.slot.view, brief.ranking.readings, brief.ranking.proxy
    # Scaled as before, so that what the same scorer has measured already still holds.
    seed = current.scorer.seed if current else _seed_means(view, readings)
    found = Scorer(checked.source, [*plan.measures], seed, readings, services)
    if fault := await found.fault(plan, view):
        raise Refused(fault)
    return Proxy(plan, found)


def _seed_means(view: RunView, readings: TrialMetrics) -> Values:
    return means(map(readings.metrics, readings.trials(view, view.seed)))


def _same(one: Proxy, other: Proxy) -> bool:
    return (one.plan, one.scorer.source) == (other.plan, other.scorer.source)


def _reason(analysis: Analysis) -> str:
    if analysis.gaming:
        return f"gaming: {'; '.join(analysis.gaming)}"
    if analysis.trend == "new":
        return "the first reading of the goal"
    return (
        f"the trend is {analysis.trend}, and the bottleneck is {analysis.bottleneck or 'unknown'}"
    )


def _round(slot: Slot, findings: Findings, outcome: str, reviews: list[dict[str, str]]) -> Note:
    data = {
        "proposal": slot.number,
        "generation": slot.generation,
        **findings.analysis.data(),
        **findings.figures,
        "guard": findings.guard,
        "outcome": outcome,
        "kept": outcome != _NEW,  # the planner's objective was not adopted
        "reviews": reviews,
    }
    return Note(topic="round", name=str(slot.number), data=data)
