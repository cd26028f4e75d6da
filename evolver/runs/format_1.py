"""The steps of a run of format 1, which recorded none: worked out once, from what it did record."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from archive.events import Generation, Note, Proposal
from archive.trials import Trial
from archive.usage import total
from evolver.engine.components import Components
from evolver.engine.fold import Commit, Fold, commits
from evolver.engine.plan import Allowance
from evolver.engine.recovery import empty_view, objective_at, steering_slot
from evolver.engine.services import Services
from evolver.engine.state import directed
from evolver.engine.step import Step
from evolver.engine.temperature import next_temperature
from evolver.engine.values import Directive
from evolver.engine.view import RunView
from evolver.goals.commands import carried_out
from evolver.trials.objective import mark_repeats

_GOAL_STOPS = {"the goal is met on train": "goal_met", "the search has converged": "converged"}


async def migrate(services: Services, components: Components) -> None:
    """In one transaction, and with no effect on a run that has its steps."""
    journal = services.journal
    has_steps = journal.database.query("SELECT 1 FROM steps LIMIT 1")
    steps = {} if has_steps else await _Steps(services, components).derive()
    with journal.database.migration():
        for position, step in steps.items():
            journal.add_step(position, vars(step))


class _Steps:
    def __init__(self, services: Services, components: Components) -> None:
        components.connect(services)
        self._services = services
        self._components = components
        self._fold = Fold(empty_view(services, components))
        # By candidate and task, in the order in which they ended.
        self._trials: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
        for _, _, trial in services.journal.trials.since():
            if trial.task in services.problem.train_tasks:
                self._trials[trial.candidate][trial.task].append(trial)

    async def derive(self) -> dict[int, Step]:
        steps = {}
        for commit in commits(self._services.journal):
            assert isinstance(commit.head, Proposal)
            self._fold.take_events(commit)
            view = self._fold.view()
            steps[commit.position] = step = await self._measured(commit, commit.head, view)
            marks = {sha: {**view.marks.get(sha, {}), **new} for sha, new in step.marks.items()}
            await self._steered(commit, step, replace(view, marks={**view.marks, **marks}))
            self._fold.take_step(commit, step)
        # Format 1 had no common tasks. The next children need them, from whichever view they start.
        last = self._fold.view()
        for step in list(steps.values())[:1]:
            step.whole["common"] = sorted(last.marks.get(last.champion, ()))
        return steps

    async def _measured(self, commit: Commit, proposal: Proposal, view: RunView) -> Step:
        """A standing counts its tasks but does not name them, so it gets the first that ended."""
        services = self._services
        step, paid = Step(), [attempt.call for attempt in proposal.attempts]
        for standing in proposal.standings:
            sha, known = standing.sha, view.marks.get(standing.sha, {})
            ran = list(self._trials[sha].items())[: standing.tasks]
            fresh = {task: ts[: view.repeats.get(task, 1)] for task, ts in ran if task not in known}
            if fresh:
                step.marks[sha] = {
                    task: await mark_repeats(view.objective, ts) for task, ts in fresh.items()
                }
                step.trial_costs[sha] = total(ts[0].cost for _, ts in ran).times(1 / len(ran))
                paid += (key for ts in fresh.values() for trial in ts for key, _ in trial.bills)
        population = view.population
        if proposal.fate == "accepted" and proposal.sha:
            step.fingerprint = services.problem.contract.fingerprint(
                services.trials.source(proposal.sha)
            )
            population = (*population, proposal.sha)
        step.paid = sorted(set(paid) - self._fold.paid)
        step.whole = {
            "trials": view.trials + sum(map(len, step.marks.values())),
            "temperature": next_temperature(
                view.temperature, view.proposals, services.settings.heat
            ),
            "population": population,
        }
        for event in commit.rest:
            if isinstance(event, Generation):
                step.whole |= {"survivors": event.survivors, "population": event.survivors}
        return step

    async def _steered(self, commit: Commit, step: Step, view: RunView) -> None:
        """Our steering left notes. A user's left none, so it is asked again, as format 1 did."""
        services, components, setters = self._services, self._components, []
        changes: dict[str, Any] = {}
        for index, part in enumerate(components.steering):
            if not type(part).__module__.startswith("evolver."):
                slot = steering_slot(services, components, view, index, Allowance())
                if directive := await part.steer(slot):
                    changes |= _directed(directive, view)
                    setters += [index] if directive.objective else []
        for note in (event for event in commit.rest if isinstance(event, Note)):
            changes |= _noted(note, replace(view, **changes))
        step.whole |= {n: sorted(v) if isinstance(v, frozenset) else v for n, v in changes.items()}
        objective = await objective_at(services, components, view, setters)
        if objective is not view.objective:
            self._fold.objective = objective
            step.objective_by, step.remarked = setters, True
            for sha, marks in view.marks.items():
                trials = {task: self._trials[sha][task][: m.repeats] for task, m in marks.items()}
                step.marks[sha] = {t: await mark_repeats(objective, ts) for t, ts in trials.items()}


def _directed(directive: Directive, view: RunView) -> dict[str, Any]:
    changes = directed(directive)
    return changes | ({"stop": (len(view.proposals) - 1, directive.stop)} if directive.stop else {})


def _noted(note: Note, view: RunView) -> dict[str, Any]:
    match note.topic:
        case "order":
            return _directed(carried_out(view, [(note.data["kind"], note.data["value"])]), view)
        case "trace finalists":
            ours = frozenset(note.data["shas"])
            return {"pinned": view.pinned - view.provisional | ours, "provisional": ours}
        case "adaptive_budget":
            return {"repeats": note.data["repeats"]}
        case "round" if note.data["outcome"] in _GOAL_STOPS:
            return _directed(Directive(stop=_GOAL_STOPS[note.data["outcome"]]), view)
    return {}
