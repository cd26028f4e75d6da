"""Writing a new run into its journal, and reading its inputs back."""

from __future__ import annotations

from dataclasses import fields, replace
from pathlib import Path
from typing import cast

from archive.database import FILE_NAME
from archive.events import Finished, Leg, Proposal, Regraded, Started
from archive.history import IMPORTED, History
from archive.journal import Journal
from evolver.components.seeds import EXTRA_SEEDS
from evolver.engine.components import Components
from evolver.engine.progress import Observer, Opened
from evolver.engine.search import halt_name
from evolver.engine.services import Services
from evolver.errors import BadInput
from evolver.inspection.result import REPORT_FILE, RESULT_FILE
from evolver.models.request import Role
from evolver.problems.inputs import valid_seed
from evolver.problems.protocol import read_seed
from evolver.runs.task_files import TASK_FILES, task_file_hashes
from evolver.runs.version import VERSION
from evolver.settings.groups import Settings
from evolver.settings.merge import saved_form
from evolver.tasks.task import Splits, Task
from evolver.text.forms import form_of
from evolver.trials.problem import Inputs, Problem

DEFAULT_GENERATIONS = 10
_LIMITS = ("generations", "budget_tokens", "budget_usd", "budget_seconds")
_SPLITS = ("train", "validation", "test")


def limits_of(settings: Settings) -> Leg:
    """The first leg of a run with these settings."""
    budget, generations = settings.budget, settings.search.generations
    if generations is None and all(cap is None for cap in vars(budget).values()):
        generations = DEFAULT_GENERATIONS
    return Leg(number=0, first_proposal=0, generations=generations, version=VERSION, **vars(budget))


def begin(services: Services, components: Components) -> None:
    journal, problem = services.journal, services.problem
    splits = {name: getattr(problem.splits, name) for name in _SPLITS}
    seeds = [_extra_seed(problem, name) for name in services.settings.exploration.extra_seed]
    with journal.database.transaction():
        journal.clear()
        journal.settings = saved_form(services.settings)
        for name, tasks in splits.items():
            for task in tasks:
                record = {field.name: getattr(task, field.name) for field in fields(task)}
                journal.tasks.add(task.digest, name, {**record, "metadata": dict(task.metadata)})
        started = Started(
            seed=journal.database.put_text(problem.seed),
            mode=problem.contract.name,
            suffix=problem.contract.suffix,
            grader=problem.grader.name,
            grader_reason=problem.grader_reason,
            bounded=problem.bounded,
            splits={name: len(tasks) for name, tasks in splits.items()},
            identity=dict(services.identity.now),
            components=components.names,
            minimize=problem.minimize,
        )
        journal.set_decision(TASK_FILES, task_file_hashes(services.settings))
        journal.decide(EXTRA_SEEDS, lambda: seeds)
        journal.record(started, 0.0)
        journal.record(limits_of(services.settings), 0.0)


def _extra_seed(problem: Problem, name: str) -> str:
    path = Path(name).expanduser()
    source = (
        form_of(problem.contract.suffix).read(path, problem.seed)
        if path.exists()
        else read_seed(name)
    )
    return valid_seed(source, problem.contract, name)


def next_leg(services: Services, history: History) -> Leg | None:
    """None where the last leg goes on, or has ended. It writes nothing, so refusing is free."""
    last, wanted = history.legs[-1], limits_of(services.settings)
    spent = services.gateway.ledger.spent
    continues = all(getattr(last, limit) == getattr(wanted, limit) for limit in _LIMITS)
    if continues:
        is_new = last.version != wanted.version or services.identity.has_new_grader
        if history.finished or not is_new:
            return None
    else:
        _confirm_priced(services)
        if history.finished:
            made = (len(history.proposals) - 1) / services.settings.search.population_size
            used = (made, spent.tokens, spent.usd, services.clock.now())
            _confirm_room(history.finished, last, wanted, dict(zip(_LIMITS, used, strict=True)))
    return replace(
        wanted,
        number=last.number + 1,
        first_proposal=len(history.proposals),
        carried=spent.minus(history.spent),
        continues=continues,
    )


def carry_on(services: Services, leg: Leg | None) -> None:
    """Save a resumed run's settings, and begin its new leg."""
    journal = services.journal
    with journal.database.transaction():
        journal.settings = saved_form(services.settings)
        if leg is None:
            return
        journal.record(leg, services.clock.now())
        if leg.continues and (halt := journal.decision(halt_name(leg.number - 1))):
            journal.set_decision(halt_name(leg.number), halt)
        if not leg.first_proposal and services.identity.has_new_grader:  # nothing to grade again
            problem, grading = services.problem, services.identity.grading
            journal.record(
                Regraded(leg=leg.number, grader=problem.grader.name, grading=grading), 0.0
            )


def _confirm_room(finished: Finished, last: Leg, wanted: Leg, used: dict[str, float]) -> None:
    """Limits that allow nothing new would only open the test again, or lose its verdict."""
    for limit in _LIMITS:
        value, floor = getattr(wanted, limit), used[limit]
        if limit == finished.stop_reason:
            floor = max(floor, getattr(last, limit))
        # A run whose test was cut short may finish it, with no further generation.
        finishes_test = limit == "generations" and not finished.holdout and value == floor
        if value is not None and value <= floor and not finishes_test:
            flag = "--" + limit.replace("_", "-")
            raise BadInput(
                f"the run has finished; to go further, raise {flag} above {round(floor, 4):.12g}"
            )


def _confirm_priced(services: Services) -> None:
    if services.settings.budget.budget_usd is None:
        return
    for role, usage in services.journal.calls.totals().items():
        if usage.tokens and not usage.usd and services.gateway.headroom(cast(Role, role)).usd:
            raise BadInput(
                f"the {role}'s earlier calls had no price, so --budget-usd cannot count them: "
                "use --budget-tokens"
            )


def confirm_unchanged(services: Services) -> None:
    """Stored trials count only if new ones would be answered in the same way."""
    if part := services.identity.obstacle():
        raise BadInput(f"the {part} has changed since the run began: put it back to go on")


def retell(history: History, folder: Path, proposals: int | None, observe: Observer) -> None:
    """Tell an observer what the run has done so far, as if it had been watching."""
    observe(Opened(folder=folder, proposals=proposals, committed=len(history.proposals)))
    for _, _, event in history.journal.entries():
        if not isinstance(event, Leg | Finished):
            observe(event)


def started(journal: Journal) -> Started:
    for event in journal.events(Started):
        return event
    raise BadInput(f"{journal.database.folder} holds no run")


def saved_inputs(journal: Journal) -> Inputs:
    first = started(journal)
    if first.mode == IMPORTED:
        raise BadInput("this run was imported without its tasks and calls, so it cannot be run")
    splits: dict[str, list[Task]] = {name: [] for name in _SPLITS}
    digests = journal.database.query("SELECT digest FROM tasks ORDER BY position")
    for (name, record), (digest,) in zip(journal.tasks.records(), digests, strict=True):
        tuples = {part: tuple(record[part]) for part in ("messages", "answers", "rubrics")}
        splits[name].append(task := Task(**{**record, **tuples}))
        vars(task)["digest"] = digest  # its trials know it by this, however a release would name it
    return Inputs(
        journal.database.text(first.seed),
        Splits(*(tuple(splits[name]) for name in _SPLITS)),
        stored=True,
        folder=journal.database.folder,
        suffix=first.suffix,
        contract=first.identity.get("contract"),
    )


def claim(folder: Path, suffix: str) -> Journal:
    """Open a folder for a new run. One whose run never got as far as a trial may be used again."""
    _refuse_overwriting(folder, suffix)
    journal = Journal.writer(folder, create=True)
    try:
        _refuse_used(journal, folder)
    except BadInput:
        journal.close()
        raise
    return journal


def confirm_free(folder: Path, suffix: str) -> None:
    """Refuse the folders that `claim` would, without making or locking one."""
    _refuse_overwriting(folder, suffix)
    if (folder / FILE_NAME).exists():
        with Journal.reader(folder) as journal:
            _refuse_used(journal, folder)


def _refuse_overwriting(folder: Path, suffix: str) -> None:
    if not (folder / FILE_NAME).exists():
        for name in (f"best{suffix}", "best", "best.patch", "archive", REPORT_FILE, RESULT_FILE):
            if (folder / name).exists():
                raise BadInput(f"a run would overwrite {folder / name}: choose another --run-dir")
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file: choose another --run-dir")


def _refuse_used(journal: Journal, folder: Path) -> None:
    if journal.count(Proposal) or journal.trials.count():
        raise BadInput(f"{folder} holds a run already: resume it, or choose another --run-dir")
