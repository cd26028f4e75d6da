"""`evolver try`: one seed on some tasks, with no search and no run folder."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from archive.usage import total
from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, MaxSamples, Seed, setting_options
from evolver.cli.output import say, say_json, say_table, without_prices
from evolver.cli.runs import FOR_APPLICATIONS
from evolver.text.numbers import cost, count, score
from evolver.text.terminal import one_line

if TYPE_CHECKING:
    from archive.journal import Journal
    from archive.trials import Trial
    from evolver.settings.groups import Settings
    from evolver.tasks.reader import TaskFile
    from evolver.tasks.task import Task
    from evolver.trials.problem import Problem

_QUIET_SECONDS = 10

_NAMES = (
    *("tasks", "field", "grader", "metric", "judge_retries", "mode"),
    *("budget_tokens", "budget_usd"),
)
_options = partial(
    setting_options,
    groups=("sandbox",),
    where=lambda setting: setting.group == "models" and "architect" not in setting.name,
)
trial_options = _options(names=_NAMES)


@_options(names=(*_NAMES, *FOR_APPLICATIONS))
def try_seed(
    given: Given,
    seed: Seed,
    max_samples: MaxSamples = None,
    show: Annotated[
        bool, typer.Option("--show", help="Print each task's model calls, steps and grade.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run a seed on tasks, confined and graded as in a run.

    Example:
      evolver try seed.py --tasks tasks.jsonl --worker-model local --max-samples 3 --show
    """
    from archive.journal import Journal
    from evolver.grading.checks import grading_warnings
    from evolver.models.prices import unpriced
    from evolver.tasks.reader import read_tasks

    settings = given.settings(initial=seed)
    problem = problem_on(settings, seed, read_tasks(settings.tasks))
    tasks = problem.splits.train[:max_samples]
    say(
        f"{count(len(tasks), 'task')}. Grader: {problem.grader.name} ({problem.grader_reason}).",
        err=True,
    )
    for warning in filter(
        None, (problem.warning, *wait_for(grading_warnings(problem.grader, tasks)))
    ):
        say(f"Warning: {warning}.", err=True)
    with Journal.in_memory() as journal:
        trials = wait_for(run_seed(settings, problem, journal, tasks))
        results = [_result(journal, *pair) for pair in zip(tasks, trials, strict=True)]
        if show:
            for task, trial in zip(tasks, trials, strict=True):
                _show(journal, task, trial, err=as_json)
        usage = total(journal.calls.totals().values())
        spent = cost(usage) + without_prices(unpriced(journal.calls, settings.models.price))
    accuracy = fmean(trial.score for trial in trials)
    labels = [trial.label for trial in trials], [trial.predicted for trial in trials]
    of_set = {problem.metric.name: problem.metric.of(*labels)} if problem.metric else {}
    if as_json:
        say_json(
            {
                "accuracy": accuracy,
                **of_set,
                "grader": problem.grader.name,
                "usage": usage.to_json(),
                "results": results,
            }
        )
        return
    say_table([("task", "status", "score", "calls", "tokens", "answer"), *map(_row, results)])
    shown = score(accuracy, bounded=problem.bounded)
    shown += "".join(f", {name} {score(value)}" for name, value in of_set.items())
    say(f"\nAccuracy {shown} on {count(len(tasks), 'task')}; {spent}")


def problem_on(settings: Settings, seed: str, file: TaskFile) -> Problem:
    """With no split: nothing is searched for, so nothing needs sealing."""
    from evolver.problems import load_problem
    from evolver.problems.protocol import read_seed
    from evolver.tasks.task import Splits
    from evolver.trials.problem import Inputs

    run = replace(settings.run, initial=seed)
    already_read = replace(settings.tasks, tasks=None, validation=None, test=None)
    splits = Splits(file.tasks, warnings=file.warnings)
    with redirect_stdout(sys.stderr):  # a user's grader may print as it loads
        if settings.program.run:  # its copy must lack the task file, so that stays named
            return load_problem(replace(settings, run=run), Inputs("", splits))
        return load_problem(
            replace(settings, run=run, tasks=already_read), Inputs(read_seed(seed), splits)
        )


async def run_seed(
    settings: Settings, problem: Problem, journal: Journal, tasks: Sequence[Task]
) -> list[Trial]:
    import asyncio

    from evolver.cli.display import Display
    from evolver.runs.services import open_services
    from evolver.trials.problem import trial_roles

    async with open_services(settings, problem, journal, Display()) as services:
        roles = trial_roles(problem)
        services.gateway.require_endpoints(roles)
        services.gateway.require_prices(roles)
        await services.check(roles)
        work = asyncio.create_task(
            services.trials.run(journal.database.put_text(problem.seed), tasks)
        )
        try:
            while not (await asyncio.wait([work], timeout=_QUIET_SECONDS))[0]:
                say(f"{services.trials.ended:,} of {count(len(tasks), 'task')} done", err=True)
            return work.result()
        finally:
            work.cancel()


def _result(journal: Journal, task: Task, trial: Trial) -> dict[str, Any]:
    evidence = journal.trials.evidence(trial.key)
    return {
        "task_id": task.task_id,
        "status": trial.status if trial.graded else "ungraded",
        "answer": evidence.answer,
        "score": trial.score,
        "calls": int(trial.metrics["calls"]),
        "tokens": int(trial.metrics["tokens"]),
        "graded": trial.graded,
        "feedback": evidence.feedback,
        "metrics": dict(trial.metrics),
    }


def _row(result: dict[str, Any]) -> tuple[object, ...]:
    said = result["answer"] if result["status"] in ("answered", "ungraded") else result["feedback"]
    return (
        one_line(result["task_id"], 36),
        result["status"],
        f"{result['score']:.3g}",
        result["calls"],
        result["tokens"],
        one_line(said, 80),
    )


def _show(journal: Journal, task: Task, trial: Trial, *, err: bool) -> None:
    def section(title: str, text: str) -> None:
        say(f"-- {one_line(title)}", err=err, colour="cyan")
        say(textwrap.indent(text.rstrip(), "   "), err=err)

    evidence = journal.trials.evidence(trial.key)
    say(f"== Task {one_line(task.task_id)}", err=err, colour="magenta")
    section("Query", task.query)
    for number, (key, _) in enumerate(trial.bills, 1):
        call = journal.calls.get(key)
        title = f"Call {number} to the {call.role}, at temperature {call.temperature:g}"
        section(title, "\n".join(f"[{m['role']}] {m['content']}" for m in call.messages))
        section(f"Reply {number} ({count(call.usage.tokens, 'token')})", call.reply)
    for title, text in evidence.steps:
        section(title, text)
    section(f"Answer ({trial.status})", evidence.answer)
    expected = [f"Expected: {' | '.join(task.answers)}"] if task.answers else []
    grade = f"{trial.score:g}" if trial.graded else "ungraded"
    section(f"Grade: {grade}", "\n".join([*expected, evidence.feedback]))
    say(err=err)
