"""From a file, a registered benchmark or a list of dicts to tasks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from evolver.errors import BadInput
from evolver.settings.tasks import TaskSettings
from evolver.tasks.fields import FieldMap
from evolver.tasks.groups import assign_groups
from evolver.tasks.records import Record, RecordFile, read_records
from evolver.tasks.registry import find_benchmark
from evolver.tasks.task import Task


@dataclass(frozen=True, kw_only=True)
class TaskFile:
    tasks: tuple[Task, ...]  # in the file's order
    source: str
    format: str
    encoding: str  # empty for records that came from Python
    fields: Mapping[str, str]  # the field that each part came from: {"query": "Question"}


def read_tasks(settings: TaskSettings) -> TaskFile:
    """Read every task, or raise `BadInput` with file, line and cause. Answers are optional."""
    if not settings.tasks:
        raise BadInput("no tasks: give a file with --tasks")
    if loader := find_benchmark(settings.tasks):
        return tasks_from_records(loader(), settings.field, source=settings.tasks)
    return _convert(read_records(settings.tasks), settings.field, settings.tasks)


def tasks_from_records(
    records: Iterable[Mapping[str, Any]], field: tuple[str, ...] = (), *, source: str = "tasks"
) -> TaskFile:
    """Read records in memory as if a file held them."""
    return _convert(RecordFile("Python", "", _numbered(records, source)), field, source)


def _numbered(records: Iterable[Mapping[str, Any]], source: str) -> Iterator[Record]:
    for number, data in enumerate(records, 1):
        where = f"{source}, record {number}"
        if not isinstance(data, Mapping):
            raise BadInput(f"{where}: a record must be a dict, not {type(data).__name__}")
        yield Record(number, data, where)


def _convert(file: RecordFile, field: tuple[str, ...], source: str) -> TaskFile:
    fields = FieldMap(field)
    tasks: list[Task] = []
    for record in file:
        try:
            tasks.append(fields.task(record.data, default_id=str(len(tasks))))
        except BadInput as error:
            raise BadInput(f"{record.where}: {error}") from None
    if not tasks:
        raise BadInput(f"{source} holds no tasks")
    return TaskFile(
        tasks=assign_groups(tasks),
        source=source,
        format=file.format,
        encoding=file.encoding,
        fields={part: ", ".join(names) for part, names in fields.used.items()},
    )
