"""`evolver baselines`: several seeds on the same tasks, in one table."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, MaxSamples
from evolver.cli.output import say, say_json, say_table
from evolver.cli.trial import problem_on, run_seed, trial_options
from evolver.text.numbers import change, count, score

if TYPE_CHECKING:
    from archive.journal import Journal
    from archive.trials import Trial
    from evolver.tasks.task import Task
    from evolver.trials.problem import Problem

_HEADER = ("seed", "mode", "accuracy", "95% interval", "tokens/task", "seconds/task", "no answer")
_GAIN_HEADER = ("seed", "against", "gain", "95% interval", "fixed", "broken", "verdict")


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

    Each seed is also set against the first, task by task, for its gain and that gain's interval.

    Example:
      evolver baselines naive cot seed.py --tasks tasks.jsonl --worker-model MODEL
    """
    from archive.journal import Journal
    from baselines import names
    from evolver.tasks.reader import read_tasks

    settings = given.settings()
    file = read_tasks(settings.tasks)
    seeds = seeds or sorted(names(), key=lambda name: name != "naive")
    problems = {seed: problem_on(settings, seed, file) for seed in seeds}
    if warning := problems[seeds[0]].warning:
        say(f"Warning: {warning}.", err=True)
    tasks = file.tasks[:max_samples]
    groups = [task.group for task in tasks]
    rows: list[dict[str, Any]] = []
    results: dict[str, list[Trial]] = {}
    try:
        with Journal.in_memory() as journal:  # one for all, so that they share the budget
            for seed, problem in problems.items():
                say(f"{seed}: {count(len(tasks), 'task')}, {problem.grader.name}", err=True)
                trials = results[seed] = wait_for(run_seed(settings, problem, journal, tasks))
                gain = None
                if rows:
                    gain = {"against": seeds[0], **_gain(problem, tasks, results[seeds[0]], trials)}
                measures = _measures(problem, journal, trials, groups)
                rows.append({"seed": seed, **measures, "gain": gain})
    except BaseException:
        if rows:  # they were paid for
            _say_tables(rows, err=True)
        raise
    if as_json:
        say_json(rows)
    else:
        _say_tables(rows)


def _measures(
    problem: Problem, journal: Journal, trials: list[Trial], groups: list[str]
) -> dict[str, Any]:
    from evolver.trials.statistics import mean_interval

    accuracy = mean_interval([trial.score for trial in trials], groups, bounded=True)
    labels = [trial.label for trial in trials], [trial.predicted for trial in trials]
    return {
        "mode": problem.contract.name,
        "tasks": len(trials),
        "accuracy": accuracy.mean,
        "ci_low": accuracy.low,
        "ci_high": accuracy.high,
        **({problem.metric.name: problem.metric.of(*labels)} if problem.metric else {}),
        "tokens": fmean(trial.metrics["tokens"] for trial in trials),
        "seconds": fmean(journal.trials.seconds(trial.key) for trial in trials),
        "unanswered": sum(trial.status != "answered" for trial in trials),
    }


def _gain(
    problem: Problem, tasks: Sequence[Task], before: list[Trial], after: list[Trial]
) -> dict[str, Any]:
    from evolver.trials.holdout import compare

    found = compare(problem, tasks, [before], [after])
    leads = [new.score - old.score for old, new in zip(before, after, strict=True)]
    return {
        "metric": found.metric or "accuracy",
        "mean": found.gain,
        "ci_low": found.ci_low,
        "ci_high": found.ci_high,
        "fixed": sum(lead > 0 for lead in leads),
        "broken": sum(lead < 0 for lead in leads),
        "verdict": found.verdict,
    }


def _say_tables(rows: list[dict[str, Any]], *, err: bool = False) -> None:
    say_table([_HEADER, *map(_cells, rows)], err=err)
    if len(rows) > 1:
        say(err=err)
        say_table([_GAIN_HEADER, *map(_gain_cells, rows[1:])], err=err)


def _gain_cells(row: dict[str, Any]) -> tuple[object, ...]:
    gain = row["gain"]
    mean, low, high = (change(gain[key], bounded=True) for key in ("mean", "ci_low", "ci_high"))
    counts = gain["fixed"], gain["broken"]
    metric = gain["metric"]
    of_set = "" if metric == "accuracy" else f" of {metric}, to {score(row[metric])}"
    return (
        row["seed"],
        gain["against"],
        f"{mean} points{of_set}",
        f"{low} to {high}",
        *counts,
        gain["verdict"],
    )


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
