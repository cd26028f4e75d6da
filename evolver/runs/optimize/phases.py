"""An optimisation as one or two ordinary runs, under one budget."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from archive.database import FILE_NAME
from archive.events import Proposal
from archive.export import write_file
from archive.journal import Journal
from archive.usage import Usage
from evolver.engine.progress import Observer
from evolver.errors import BadInput, BudgetExhausted
from evolver.runs import session
from evolver.runs.forecast import forecast_run
from evolver.runs.optimize.result import RESULT_FILE, OptimizationResult, Phase
from evolver.settings.budget import BudgetSettings
from evolver.settings.groups import Settings
from evolver.settings.merge import resolve
from evolver.settings.prompt import Target
from evolver.settings.schema import catalogue

What = Literal["prompt", "inject", "combined"]

_GENERATORS = {"prompt": "prompt_modifier", "inject": "semantic_gradient,evolutionary,reflection"}


def planned(what: What, settings: Settings, folder: Path) -> Iterator[Settings]:
    """Each phase's settings, as far as they are known before the first has run."""
    if what != "combined":
        yield _phase_settings(settings, what, folder)
        return
    halves: dict[str, Any] = {
        name: max(1, cap // 2) if name == "budget_tokens" else cap / 2
        for name, cap in vars(settings.budget).items()
        if cap is not None
    }
    halved = replace(settings, budget=BudgetSettings(**halves))
    yield _phase_settings(halved, "prompt", folder / "prompt")
    yield _phase_settings(halved, "inject", folder / "inject")


async def run_phases(
    what: What,
    settings: Settings,
    folder: Path,
    observer: Callable[[Settings], Observer],
    *,
    resume: bool = False,
) -> OptimizationResult:
    first, *later = planned(what, settings, folder)
    if resume and not (_folder(first) / FILE_NAME).exists():
        raise BadInput(f"{_folder(first)} holds no run to resume")
    if not resume and (_has_begun(first) or (later and (folder / FILE_NAME).exists())):
        raise BadInput(f"{folder} holds a run already: add --resume, or choose another --run-dir")
    if later and not resume:
        forecast_run(later[0])  # so that its bad input shows before anything is spent
    if later and resume and not _has_begun(later[0]):
        settings = _as_begun(settings, first)
        first, *later = planned(what, settings, folder)
    if later and _has_begun(later[0]):  # it builds on the first, which must stay as it is
        phases = [Phase.read(_folder(first))]
    else:
        phases = [await _run(first, observer(first))]
    skipped, unfinished = "", Usage()
    for second in later:
        try:
            second = _following(phases[0], second, settings.budget, folder)
            phases.append(await _run(second, observer(second)))
        except BudgetExhausted:
            skipped = "too little of the budget was left for the inject phase"
            unfinished = _spent_in(_folder(second))
    result = OptimizationResult(
        run_dir=folder, phases=tuple(phases), skipped=skipped, skipped_usage=unfinished
    )
    write_file(folder / RESULT_FILE, json.dumps(result.to_json(), indent=2) + "\n")
    return result


def _phase_settings(settings: Settings, target: Target, folder: Path) -> Settings:
    prompt, search = settings.prompt, settings.search
    usual = None if settings.architect.outside(settings.models) else _GENERATORS[target]
    return replace(
        settings,
        run=replace(settings.run, kind="prompt", run_dir=str(folder)),
        search=replace(search, generators=search.generators or usual),
        prompt=replace(prompt, prompt_target=target, agent_dir=prompt.agent_dir or os.getcwd()),
    )


def _as_begun(given: Settings, first: Settings) -> Settings:
    """The second phase keeps the first's tasks, split and caps, even if they are not repeated."""
    with Journal.reader(_folder(first)) as journal:
        saved = resolve(_may_change(first), saved=journal.settings)
    caps = {
        name: getattr(given.budget, name) or 2 * half
        for name, half in vars(saved.budget).items()
        if half is not None
    }
    search = replace(saved.search, generators=given.search.generators)  # each phase has a default
    return replace(saved, search=search, budget=BudgetSettings(**caps))


def _spent_in(folder: Path) -> Usage:
    if not (folder / FILE_NAME).exists():
        return Usage()
    with Journal.reader(folder) as journal:
        return journal.calls.charged()


def _following(first: Phase, second: Settings, whole: BudgetSettings, folder: Path) -> Settings:
    """The second phase starts from the best prompt, with all that the first left unspent."""
    usage = first.run.usage
    spent = {
        "budget_tokens": usage.tokens,
        "budget_usd": usage.usd,
        "budget_seconds": first.seconds,
    }
    left = {name: cap - spent[name] for name, cap in vars(whole).items() if cap is not None}
    if any(spent[name] and rest <= 0 for name, rest in left.items()):
        raise BudgetExhausted
    # Under its old name and alone in its folder, as an agent may expect.
    file = folder / "optimized" / Path(second.run.initial or "").name
    file.parent.mkdir(exist_ok=True)
    write_file(file, first.best)
    run = replace(second.run, initial=str(file))
    return replace(second, run=run, budget=BudgetSettings(**left))


async def _run(settings: Settings, observe: Observer) -> Phase:
    if _has_begun(settings):
        await session.resume(_folder(settings), _may_change(settings), observe)
    else:
        await session.start(settings, observe)
    return Phase.read(_folder(settings))


def _may_change(settings: Settings) -> dict[str, Any]:
    """What a resumed run takes from the new settings. One left at its default stays as saved."""
    return {
        name: value
        for name, setting in catalogue().items()
        if setting.option.resumable
        and (value := getattr(getattr(settings, setting.group), name)) != setting.default
    }


def _has_begun(settings: Settings) -> bool:
    if not (_folder(settings) / FILE_NAME).exists():
        return False
    with Journal.reader(_folder(settings)) as journal:
        return bool(journal.count(Proposal) or journal.trials.count())


def _folder(settings: Settings) -> Path:
    return Path(settings.run.run_dir or "")
