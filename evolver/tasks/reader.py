"""From a file, a registered benchmark or a list of dicts to tasks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from evolver.errors import BadInput
from evolver.settings.tasks import TaskSettings
from evolver.tasks.fields import FieldMap
from evolver.tasks.formats import RecordFile, read_records
from evolver.tasks.groups import assign_groups
from evolver.tasks.record import Record
from evolver.tasks.registry import find_benchmark
from evolver.tasks.task import Task


@dataclass(frozen=True, kw_only=True)
class TaskFile:
    tasks: tuple[Task, ...]  # in the file's order
    format: str
    encoding: str  # empty for records that came from Python
    fields: Mapping[str, str]  # the field that each part came from: {"query": "Question"}


def read_tasks(settings: TaskSettings) -> TaskFile:
    """Read every task, or raise `BadInput` with file, line and cause. Answers are optional."""
    if not settings.tasks:
        raise BadInput("no tasks: give a file with --tasks")
    if loader := find_benchmark(settings.tasks):
        file = _in_memory(loader(), settings.tasks)
    else:
        file = read_records(settings.tasks, settings.field)
    return _convert(file, settings.field, settings.tasks, allow_gaps=settings.has_own_grader)


def tasks_from_records(
    records: Iterable[Mapping[str, Any]], field: tuple[str, ...] = ()
) -> TaskFile:
    """Read records in memory as if a file held them."""
    return _convert(_in_memory(records, "tasks"), field, "tasks", allow_gaps=True)


def _in_memory(records: Iterable[Mapping[str, Any]], source: str) -> RecordFile:
    if isinstance(records, str | Mapping) or not isinstance(records, Iterable):
        raise BadInput(f"{source} must be a list of dicts, not {type(records).__name__}")
    return RecordFile("Python", "", _numbered(records, source))


def _numbered(records: Iterable[Mapping[str, Any]], source: str) -> Iterator[Record]:
    for number, data in enumerate(records, 1):
        where = f"{source}, record {number}"
        if not isinstance(data, Mapping):
            raise BadInput(f"{where}: a record must be a dict, not {type(data).__name__}")
        yield Record(number, data, where)


def _convert(file: RecordFile, field: tuple[str, ...], source: str, allow_gaps: bool) -> TaskFile:
    """Without `allow_gaps`, a task that lacks an answer among tasks that have one is a fault."""
    fields = FieldMap(field)
    tasks: list[Task] = []
    gaps: list[str] = []
    for record in file:
        with _located(record.where):
            task = fields.task(record.data, default_id=str(len(tasks)))
        tasks.append(task)
        if not task.answers and not task.rubrics:
            gaps.append(record.where)
    if not tasks:
        raise BadInput(f"{source} holds no tasks")
    with _located(source):
        fields.check_named()
    if not allow_gaps and 0 < len(gaps) < len(tasks):
        raise BadInput(f"{gaps[0]}: no answer and no rubrics, though other tasks have them")
    return TaskFile(
        tasks=assign_groups(tasks),
        format=file.format,
        encoding=file.encoding.replace("-sig", " with BOM"),
        fields={part: ", ".join(names) for part, names in fields.used.items()},
    )


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None
