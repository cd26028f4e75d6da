"""`evolver baselines`: several seeds on the same tasks, in one table."""

from __future__ import annotations

from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, MaxSamples
from evolver.cli.output import count, say, say_json, say_table, score
from evolver.cli.trial import problem_on, run_seed, trial_options

if TYPE_CHECKING:
    from archive.journal import Journal
    from archive.trials import Trial
    from evolver.trials.problem import Problem

_HEADER = ("seed", "mode", "accuracy", "95% interval", "tokens/task", "seconds/task", "no answer")


@trial_options
def baselines(
    given: Given,
    seeds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SEED...]", help="Files or baselines. [default: every baseline]"),
    ] = None,
    max_samples: MaxSamples = None,
    as_json: Json = False,
) -> None:
    """Compare seeds on the same tasks: accuracy with its interval, tokens and time.

    Example:
      evolver baselines naive cot seed.py --tasks tasks.jsonl --worker-model MODEL
    """
    from archive.journal import Journal
    from baselines import names
    from evolver.tasks.reader import read_tasks

    settings = given.settings()
    tasks = read_tasks(settings.tasks).tasks
    problems = {seed: problem_on(settings, seed, tasks) for seed in seeds or names()}
    tasks, rows = tasks[:max_samples], []
    try:
        with Journal.in_memory() as journal:  # one for all, so that they share the budget
            for seed, problem in problems.items():
                say(f"{seed}: {count(len(tasks), 'task')}, {problem.grader.name}", err=True)
                trials = wait_for(run_seed(settings, problem, journal, tasks))
                rows.append({"seed": seed, **_measures(problem, journal, trials)})
    except BaseException:
        if rows:  # they were paid for
            say_table([_HEADER, *map(_cells, rows)], err=True)
        raise
    if as_json:
        say_json(rows)
    else:
        say_table([_HEADER, *map(_cells, rows)])


def _measures(problem: Problem, journal: Journal, trials: list[Trial]) -> dict[str, Any]:
    from evolver.trials.statistics import mean_interval

    groups = [problem.train_tasks[trial.task].group for trial in trials]
    accuracy = mean_interval([trial.score for trial in trials], groups, bounded=True)
    return {
        "mode": problem.contract.name,
        "tasks": len(trials),
        "accuracy": accuracy.mean,
        "ci_low": accuracy.low,
        "ci_high": accuracy.high,
        "tokens": fmean(trial.metrics["tokens"] for trial in trials),
        "seconds": fmean(journal.trials.seconds(trial.key) for trial in trials),
        "unanswered": sum(trial.status != "answered" for trial in trials),
    }


def _cells(row: dict[str, Any]) -> tuple[object, ...]:
    return (
        row["seed"],
        row["mode"],
        score(row["accuracy"]),
        f"{score(row['ci_low'])} to {score(row['ci_high'])}",
        f"{row['tokens']:,.0f}",
        f"{row['seconds']:.2f}",
        row["unanswered"],
    )
