"""A run goes on from its own copy of the tasks, but not if the user has since changed theirs."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence

from evolver.engine.progress import Notice
from evolver.engine.services import Services
from evolver.errors import BadInput
from evolver.problems.inputs import load_splits
from evolver.settings.groups import Settings
from evolver.tasks.registry import find_benchmark
from evolver.tasks.sources import task_files
from evolver.tasks.task import Task

TASK_FILES = "task files"  # the decision that holds their hashes


def task_file_hashes(settings: Settings) -> dict[str, str]:
    """Of their bytes, so that it does not matter how a release reads them."""
    hashes = {}
    for path in task_files(settings.tasks):
        with path.open("rb") as file:
            hashes[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def confirm_same_tasks(services: Services) -> None:
    """A file that is gone is not needed. One that was only saved again still has the same tasks."""
    settings, source = services.settings, services.settings.tasks.tasks
    before, now = services.journal.decision(TASK_FILES), task_file_hashes(settings)
    edited = [name for name, sha in now.items() if before and before.get(name, sha) != sha]
    unknown = (before is None and now) or (source and find_benchmark(source))
    if not (edited or unknown):
        return
    try:
        change = _first_change(services.problem.splits.all, load_splits(settings, None).all)
    except BadInput as error:
        change = str(error)
    if change and edited:
        raise BadInput(f"{edited[0]} has changed since the run began: {change}")
    if change:  # with no hash, an edit cannot be told from a reader that has been corrected
        told = f"{source} reads differently now ({change}). The run goes on with its own copy."
        services.observe(Notice(told))


def _first_change(before: Sequence[Task], after: Sequence[Task]) -> str | None:
    old, new = (Counter(task.digest for task in tasks) for tasks in (before, after))
    lost, gained = old - new, new - old
    gone = [task for task in before if task.digest in lost]
    added = [task for task in after if task.digest in gained]
    if not gone and not added:
        return None
    more = max(lost.total(), gained.total()) - 1
    others = f", and {more} more" if more else ""
    for task in gone:
        for successor in (other for other in added if other.task_id == task.task_id):
            parts = ("query", "context", "answers", "rubrics", "messages", "metadata")
            part = next(name for name in parts if getattr(task, name) != getattr(successor, name))
            return f"task {task.task_id!r} differs in its {part}{others}"
    task, fate = (gone[0], "removed") if gone else (added[0], "added")
    return f"task {task.task_id!r} was {fate}{others}"
