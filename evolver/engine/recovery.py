"""Take a run up where its journal ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from archive.errors import ArchiveError
from archive.events import Proposal, Regraded
from evolver.engine.components import Components
from evolver.engine.fold import Fold, commits
from evolver.engine.interfaces import Restores
from evolver.engine.plan import Allowance
from evolver.engine.services import Services
from evolver.engine.state import State
from evolver.engine.step import Step
from evolver.engine.timeline import Timeline
from evolver.engine.view import RunView
from evolver.engine.workspace import Workspace
from evolver.errors import Diverged
from evolver.trials.objective import Objective


def empty_view(services: Services, components: Components) -> RunView:
    seed = services.journal.database.put_text(services.problem.seed)
    temperature = services.settings.heat.temp_base
    return RunView(
        seed=seed, champion=seed, objective=components.objective, temperature=temperature
    )


def steering_slot(
    services: Services, components: Components, view: RunView, index: int, allowance: Allowance
) -> Workspace:
    """For the latest commit. Controllers that a user names come first, so their indexes stay."""
    number, purpose = len(view.proposals) - 1, f"steering {index}"
    return Workspace(number, view, services, Timeline(1), allowance, components, purpose=purpose)


async def recover(
    services: Services, components: Components, timeline: Timeline
) -> tuple[State, Step]:
    """The state, and the last step. `timeline` gets the views that proposals may start from."""
    components.connect(services)
    journal, step, number = services.journal, Step(), -1
    fold = Fold(empty_view(services, components))
    first_needed = journal.count(Proposal) - components.lookahead
    for commit in commits(journal):
        if (stored := journal.step(commit.position)) is None:
            raise ArchiveError(
                f"the journal in {journal.database.folder} is damaged: a step is missing"
            )
        step = Step(**stored)
        fold.take_events(commit)
        fold.take_step(commit, step)
        if step.objective_by is not None:
            fold.objective = await objective_at(
                services, components, fold.view(), step.objective_by
            )
        if isinstance(commit.head, Regraded):
            timeline.restart(number, fold.view())
        elif (number := commit.head.number) >= first_needed:
            timeline.publish(number, fold.view())
    return State(services, fold.view(), fold.paid), step


async def objective_at(
    services: Services, components: Components, view: RunView, setters: Sequence[int]
) -> Objective:
    """The one that the latest commit of `view` put in force."""
    for index, part in enumerate(components.steering):
        if isinstance(part, Restores):
            view = replace(view, objective=part.restore(view) or view.objective)
        elif index in setters:
            slot = steering_slot(services, components, view, index, Allowance())
            directive = await part.steer(slot)
            if not (directive and directive.objective):
                raise Diverged(
                    f"{type(part).__name__} set an objective at proposal {slot.number}, "
                    "and now sets none there"
                )
            view = replace(view, objective=directive.objective)
    return view.objective
