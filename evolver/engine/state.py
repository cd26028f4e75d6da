"""Commit: fold one finished attempt into the view of the run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from archive.events import Fate, Proposal, Standing
from archive.trials import Trial
from archive.usage import Usage, total
from evolver.engine.interfaces import Directive, Evaluation
from evolver.engine.services import Services
from evolver.engine.slot import Slot
from evolver.engine.standings import Standings
from evolver.engine.step import Step, difference
from evolver.engine.temperature import next_temperature
from evolver.engine.values import Child
from evolver.engine.view import Marks, RunView
from evolver.trials import warm_start
from evolver.trials.objective import Objective, mark_repeats

_LATELY = 12  # children, over which the cost of writing one is averaged


def directed(directive: Directive) -> dict[str, Any]:
    """The fields of a view that a directive sets outright."""
    names = ("hints", "pinned", "provisional", "banned", "repeats")
    return {name: value for name in names if (value := getattr(directive, name)) is not None}


class State:
    """Holds the latest view. Old views stay as they were, for the proposals that read them."""

    def __init__(self, services: Services, view: RunView, paid: set[str]) -> None:
        self.view = view
        self._services = services
        self._paid = paid
        self._settled = view  # as of the last step
        self._newly_paid: list[str] = []
        self._touched: dict[str, None] | None = {}

    def step(self) -> Step:
        """What has changed since the last one."""
        step = difference(self._settled, self.view, self._touched)
        step.paid = self._newly_paid
        self._settled, self._newly_paid, self._touched = self.view, [], {}
        return step

    def undo(self) -> None:
        """What the journal does not hold has not happened."""
        self._paid.difference_update(self._newly_paid)
        self.view, self._newly_paid, self._touched = self._settled, [], {}

    async def commit(self, slot: Slot, attempt: Child, seconds: float) -> None:
        draft, sha = attempt.draft, attempt.sha
        # Looked up again, since a twin may have been committed while this one was under way.
        twin = None if draft.fault else self.view.twin(sha, attempt.fingerprint)
        fate: Fate = "rejected" if draft.fault else "duplicate" if twin else "accepted"
        child = sha if fate == "accepted" else None
        cost, standings = await self._absorb(slot, child)
        self._change(seconds=seconds, writing=self._writing(slot))
        if not self.view.common:  # at the seed
            named = attempt.evaluation.common if attempt.evaluation else ()
            self._change(common=named or tuple(sorted(self.view.marks.get(self.view.champion, ()))))
        if child and attempt.fingerprint and attempt.evaluation:
            standing = self._place(child, attempt.evaluation, attempt.judged_by)
            standings.append(standing)
            self._change(
                fingerprints={**self.view.fingerprints, attempt.fingerprint: child},
                population=(*self.view.population, child),
            )
            if not attempt.flags and self._standings.dethrones(standing):
                self._change(champion=child)
        visits = dict(self.view.visits)
        visits.update({parent: visits.get(parent, 0) + 1 for parent in draft.parents})
        proposal = Proposal(
            number=slot.number,
            generation=slot.generation,
            fate=fate,
            sha=sha,
            parents=draft.parents,
            generator=draft.generator,
            intent=draft.intent,
            trace=slot.parents.trace,
            temperature=slot.temperature,
            fault=draft.fault,
            duplicate_of=twin,
            attempts=draft.attempts,
            flags=attempt.flags,
            notes=draft.notes,
        )
        proposals = (*self.view.proposals, proposal)
        temperature = next_temperature(
            self.view.temperature, proposals, self._services.settings.heat
        )
        self._change(proposals=proposals, visits=visits, temperature=temperature)
        self._amend(cost, standings)

    async def steer(self, slot: Slot, directive: Directive | None) -> None:
        """Make a steering controller's cost and directive part of the latest commit."""
        if not (directive or slot.meter.bills or slot.measured):
            return
        banned = self.view.banned
        cost, standings = await self._absorb(slot, None)
        if directive:
            self._change(notes=(*self.view.notes, *directive.notes), **directed(directive))
            if directive.stop and not self.view.stop:
                self._change(stop=(slot.number, directive.stop))
            if directive.objective:
                standings = await self._rerank(directive.objective)
            if directive.objective or banned - self.view.banned:
                self._crown()
        self._amend(cost, standings)

    def forget_marks(self) -> None:
        """Before a new grader's, so that the old ones are never compared with them."""
        self._change(marks={})
        self._touched = None

    async def regrade(self, slot: Slot) -> tuple[Usage, list[Standing]]:
        """Rank by what `slot` has measured. A candidate that it passed over has no score now."""
        trials = self.view.trials
        cost, _ = await self._absorb(slot, None)
        self._change(trials=trials, spent=self.view.spent.plus(cost))
        self._rank_anew(Standings.regraded)
        self._crown()
        return cost, list(self.view.standings.values())

    def keep(self, survivors: tuple[str, ...]) -> None:
        self._change(survivors=survivors, population=survivors)

    @property
    def _standings(self) -> Standings:
        problem, panel = self._services.problem, self._services.settings.search.tasks_per_eval
        train = len(problem.train_tasks)
        return Standings(view=self.view, bounded=problem.bounded, train=train, panel=panel)

    def _change(self, **fields: object) -> None:
        self.view = replace(self.view, **fields)  # type: ignore[arg-type]

    def _amend(self, cost: Usage, standings: list[Standing]) -> None:
        """Complete the latest proposal with what it cost and what it changed."""
        champion = self.view.standings[self.view.champion]
        if champion.sha in self.view.banned or not champion.feasible or champion.score is None:
            self._crown()
        view = self.view
        latest = view.proposals[-1]
        merged = {standing.sha: standing for standing in (*latest.standings, *standings)}
        latest = replace(
            latest,
            cost=latest.cost.plus(cost),
            standings=tuple(merged.values()),
            champion=view.champion,
        )
        self._change(proposals=(*view.proposals[:-1], latest), spent=view.spent.plus(cost))
        if latest.fate == "accepted" and latest.sha:
            self._change(candidates={**view.candidates, latest.sha: latest})

    def _writing(self, slot: Slot) -> Usage:
        earlier = self.view.writing
        weight = 1 / min(slot.number, _LATELY) if slot.number and earlier.tokens else 1
        return earlier.times(1 - weight).plus(slot.meter.usage.times(weight))

    async def _absorb(self, slot: Slot, child: str | None) -> tuple[Usage, list[Standing]]:
        """Take in a slot's bills and marks. Returns the new cost, and the standings it moved."""
        new = {key: usage for key, usage in sorted(slot.bills().items()) if key not in self._paid}
        self._paid.update(new)
        self._newly_paid += new
        by_candidate: dict[str, list[Sequence[Trial]]] = {}
        for (sha, _), trials in sorted(slot.measured.items()):
            is_known = sha == child or sha in self.view.standings
            if is_known and self._has_its_start(trials[0], child):
                by_candidate.setdefault(sha, []).append(trials)
        moved = []
        for sha, by_task in by_candidate.items():
            if await self._add_marks(sha, by_task) and sha != child:
                moved.append(self._store(self._standings.refreshed(sha)))
        return total(new.values()), moved

    def _has_its_start(self, trial: Trial, child: str | None) -> bool:
        """A child's warm start becomes its own. A later twin's trial may have had another."""
        services, sha = self._services, trial.candidate
        if not services.problem.warm_start:
            return True
        if sha == child:
            start = warm_start.of_trial(services.journal, trial.key)
            warm_start.set_for_candidate(services.journal, sha, trial.task, start)
        return trial.key == services.trials.key(sha, trial.task)

    async def _add_marks(self, sha: str, by_task: list[Sequence[Trial]]) -> bool:
        view = self.view
        marks = dict(view.marks.get(sha, {}))
        before = len(marks)
        fresh = [
            ts for ts in by_task if ts[0].task not in marks or marks[ts[0].task].repeats < len(ts)
        ]
        if not fresh:
            return False
        if self._touched is not None:
            self._touched[sha] = None
        for trials in fresh:
            marks[trials[0].task] = await mark_repeats(view.objective, trials)
        earlier = view.trial_costs.get(sha, Usage()).times(before)
        cost = total([earlier, *(trials[0].cost for trials in fresh)])
        self._change(
            marks={**view.marks, sha: marks},
            trial_costs={**view.trial_costs, sha: cost.times(1 / (before + len(fresh)))},
            trials=view.trials + len(fresh),
        )
        return True

    def _place(self, sha: str, evaluation: Evaluation, judged_by: int) -> Standing:
        """A newcomer's standing."""
        if judged_by != self.view.objective.version:  # it changed while this was under way
            return self._store(self._standings.reranked(sha, evaluation))
        return self._store(self._standings.of(sha, evaluation))

    def _store(self, *standings: Standing) -> Standing:
        self._change(standings={**self.view.standings, **{s.sha: s for s in standings}})
        return standings[-1]

    def _crown(self) -> None:
        self._change(champion=self._standings.best())

    async def _rerank(self, objective: Objective) -> list[Standing]:
        marks = {sha: await self._marks_under(objective, sha) for sha in self.view.marks}
        self._change(objective=objective, marks=marks)
        self._touched = None
        anchor, *others = self._rank_anew(Standings.reranked)
        # Those that the old objective let die may be the best under the new one.
        revived = (standing.sha for standing in others if standing.won)
        self._change(population=tuple(dict.fromkeys((*self.view.population, *revived))))
        return [anchor, *others]

    def _rank_anew(self, anew: Callable[[Standings, str, Standing], Standing]) -> list[Standing]:
        """Every standing, from the marks alone. The champion's comes first."""
        champion, old = self.view.champion, self.view.standings
        anchor = self._store(anew(self._standings, champion, old[champion]))
        others = [anew(self._standings, sha, old[sha]) for sha in old if sha != champion]
        self._store(anchor, *others)
        return [anchor, *others]

    async def _marks_under(self, objective: Objective, sha: str) -> Marks:
        log, key = self._services.journal.trials, self._services.trials.key
        marks = {}
        for task, old in self.view.marks[sha].items():
            trials = (log.get(key(sha, task, repeat)) for repeat in range(old.repeats))
            marks[task] = await mark_repeats(objective, [trial for trial in trials if trial])
        return marks
