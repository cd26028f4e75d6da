"""A protocol on a set of tasks: the main job."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import baselines
from archive.export import best_path
from evolver.errors import BadInput
from evolver.grading.choose import choose_grader
from evolver.grading.failures.analyst import FailureAnalyst
from evolver.problems.inputs import SEED_BYTES, leak_flags, load_splits, task_limits, valid_seed
from evolver.problems.offer import offer_of
from evolver.settings.groups import Settings
from evolver.text.files import read_text
from evolver.trials.examples import Examples
from evolver.trials.host import Offer
from evolver.trials.problem import Inputs, Problem
from loaders.contract import Contract
from loaders.modes import contract_for

DEFAULT_SEEDS = {None: "naive", "legacy": "naive", "cas": "cas_seed", "tdg": "tdg_seed"}
_DATA_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")


def load(settings: Settings, saved: Inputs | None) -> Problem:
    run = settings.run
    if settings.program.run is not None:
        from evolver.problems import application

        return application.load(settings, saved)
    own = settings.program
    if any((own.files, own.stay_up, own.allow_read, own.allow_env, own.allow_gpu)):
        raise BadInput("--files, --stay-up and grants are for an application: give --run COMMAND")
    source = saved.seed if saved else read_seed(run.initial or DEFAULT_SEEDS[run.mode])
    offer = offer_of(settings)
    contract = protocol_contract(source, settings, offer)
    seed = valid_seed(source, contract, run.initial, saved)
    splits = load_splits(settings, saved)
    grader, reason = choose_grader(splits.all, settings.tasks)
    return Problem(
        seed=seed,
        contract=contract,
        splits=splits,
        offer=replace(offer, examples=Examples(splits.train)),
        grader=grader,
        grader_reason=reason,
        analyst=FailureAnalyst(settings.analysis, run.seed),
        description=run.description,
        warning=". Also, ".join(splits.warnings),
        flags=leak_flags(seed, splits.train),
    )


def protocol_contract(source: str, settings: Settings, offer: Offer) -> Contract:
    limits = replace(
        task_limits(settings),
        models=tuple(offer.models) if settings.sandbox.allow_model else (),
        tools=tuple(tool.description for tool in offer.tools.values()),
        tool_calls=settings.sandbox.max_tool_calls,
    )
    return contract_for(source, limits, settings.run.mode)


def read_seed(name: str) -> str:
    """The text of a file, or else of the baseline of that name."""
    path = Path(name).expanduser()
    if not path.is_file() and name in baselines.names():
        return baselines.source(name)
    if not path.exists():
        raise BadInput(f"{name} is neither a file nor a baseline ({', '.join(baselines.names())})")
    if (best := best_path(path, ".py")).is_file():
        raise BadInput(f"{name} is a folder; did you mean {best}?")
    if path.is_dir():
        raise BadInput(f"{name} is a folder; for an application, give --run COMMAND as well")
    if path.suffix.lower() in _DATA_SUFFIXES:
        raise BadInput(f"{name} is data, but a seed is Python source; tasks go after --tasks")
    return read_text(path, limit=SEED_BYTES)
