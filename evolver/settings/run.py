"""Settings of the run as a whole, of the search, and of the sandbox."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evolver.settings.option import option

TASKS_PER_EVAL = 48


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    kind: str = option("protocol", "What is evolved; the command sets it.", flag=False)
    initial: str | None = option(
        None, "The seed: a file or a baseline's name.", flag=False, path=True
    )
    run_dir: str | None = option(None, "The run's folder. [default: runs/<id>]", main=True)
    mode: Literal["legacy", "cas", "tdg"] | None = option(
        None, "The seed's mode. [default: from its base class]"
    )
    seed: int = option(0, "Seeds the search. The splits follow --split-seed.")
    description: str = option("", "What the tasks are about, for the architect.")


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    generations: int | None = option(
        None,
        "Stop after this many. [default: 10; with a budget, until it is spent]",
        minimum=0,
        main=True,
        resumable=True,
    )
    population_size: int = option(8, "Proposals in a generation.", minimum=1)
    elite_count: int = option(3, "Candidates that survive a generation.", minimum=1)
    tasks_per_eval: int | None = option(
        None,
        "Train tasks that every champion is scored on. "
        "[default: racing takes 48 to 400, by the budget and a trial's cost; the others, 48]",
        minimum=1,
    )
    lookahead: int | None = option(
        None,
        "Proposals under way at once. [default: 1 in a short run, and up to 36 in a long one]",
        minimum=1,
    )
    strategy: str = option("racing", "How to search: racing or generational.")
    generators: str | None = option(None, "What proposes children: names, with commas between.")
    evaluator: str | None = option(None, "What scores a child. [default: the strategy's]")
    selector: str | None = option(None, "What picks the survivors. [default: the strategy's]")
    parents: str | None = option(None, "What picks the parents. [default: the strategy's]")
    controller: str | None = option(None, "What else may stop the search: names, with commas.")
    selection_tau: float | None = option(
        None, "Sample parents by softmax at this temperature. [default: 0.5]", minimum=0
    )
    selection_alpha: float | None = option(
        None, "How much a parent's earlier visits count against it. [default: 0.5]", minimum=0
    )
    allow_failing_seed: bool = option(
        False, "Search although the seed fails on every task.", resumable=True
    )
    rejection_streak: int = option(
        40, "Stop after this many rejected or duplicate proposals in a row.", minimum=1
    )


@dataclass(frozen=True, kw_only=True)
class SandboxSettings:
    protocol_timeout: float = option(
        300.0, "Seconds for one task, not counting waits for the model.", minimum=0.01
    )
    sandbox_timeout: float = option(30.0, "Seconds for one run of generated code.", minimum=0.01)
    max_calls: int = option(20, "Model calls for one task.", minimum=0)
    allow_model: tuple[str, ...] = option(
        (), "Let candidates name this model too; NAME=MODEL sends NAME to MODEL. Repeatable."
    )
    tool: tuple[str, ...] = option(
        (), "FILE.py:NAME, a function that protocols may call. It is not confined. Repeatable."
    )
    max_tool_calls: int = option(50, "Calls of tools for one task.", minimum=0)
    memory_mb: int = option(1024, "Memory for one confined process.", minimum=64)
    allow_import: tuple[Literal["pydantic", "networkx", "numpy"], ...] = option(
        (), "Let candidates import this too."
    )
    require_isolation: bool = option(
        False, "Stop if the kernel cannot give every layer of the sandbox.", resumable=True
    )


def run_folder(given: str | None, prefix: str = "") -> Path:
    """The folder that the user named, or a new name under `runs`."""
    name = f"{prefix}{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    return Path(given or Path("runs", name)).expanduser()
