"""From files, registered benchmarks or records in memory to tasks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from evolver.errors import BadInput
from evolver.settings.tasks import TaskSettings
from evolver.tasks.chat import has_media
from evolver.tasks.fields import FieldMap
from evolver.tasks.formats import RecordFile, read_records
from evolver.tasks.groups import assign_groups
from evolver.tasks.memory import Records, in_memory
from evolver.tasks.names import USUAL_NAMES
from evolver.tasks.own_splits import split_column
from evolver.tasks.record import Record
from evolver.tasks.registry import find_benchmark
from evolver.tasks.task import Task
from evolver.tasks.unread import unread_fields


@dataclass(frozen=True, kw_only=True)
class TaskFile:
    tasks: tuple[Task, ...]  # in the file's order
    format: str
    encoding: str  # empty for Parquet, and for records that came from Python
    fields: Mapping[str, str]  # the field that each part came from: {"query": "Question"}
    splits: tuple[str, ...] = ()  # of each task, if a column gives them
    warnings: tuple[str, ...] = ()


def read_tasks(settings: TaskSettings) -> TaskFile:
    """Read every task, or raise `BadInput` with file, line and cause. Answers are optional."""
    return read_together({"tasks": settings.tasks}, settings)["tasks"]


def tasks_from_records(records: Records, field: tuple[str, ...] = ()) -> TaskFile:
    """Read records in memory as if a file held them."""
    return read_together({"tasks": records}, TaskSettings(field=field))["tasks"]


def read_together(
    sources: Mapping[str, str | Records | None], settings: TaskSettings
) -> dict[str, TaskFile]:
    """Read sources, named by their settings, as one set: a small file reads like its large twin."""
    files = {name: _open(source, name, settings) for name, source in sources.items()}
    called = {name: s if isinstance(s, str) else name for name, s in sources.items()}
    records = {name: list(file) for name, file in files.items()}
    for name, found in records.items():
        if not found:
            raise BadInput(f"{called[name]} holds no tasks")
    every = [record for found in records.values() for record in found]
    fields = FieldMap(settings.field, [record.data for record in every])
    if complaint := fields.layout.missing():
        raise BadInput(f"{', '.join(called.values())}: {complaint}")
    tasks = assign_groups([_task(record, fields, str(n)) for n, record in enumerate(every)])
    if not settings.has_own_grader and all(isinstance(s, str) for s in sources.values()):
        _check_no_gaps(tasks, every)
    warnings = (
        *unread_fields([record.data for record in every], fields, settings.has_own_grader),
        *_guesses(fields, tasks),
    )
    used = {part: ",".join(fields.used[part]) for part in USUAL_NAMES if part in fields.used}
    read, start = {}, 0
    for name, file in files.items():
        column, splits = split_column(records[name], settings.field) if start == 0 else ("", [])
        read[name] = TaskFile(
            tasks=tasks[start : start + len(records[name])],
            format=file.format,
            encoding=file.encoding.replace("-sig", " with BOM"),
            fields=used | ({"split": column} if column else {}),
            splits=tuple(splits),
            warnings=warnings,
        )
        start += len(records[name])
    return read


def _open(source: str | Records | None, name: str, settings: TaskSettings) -> RecordFile:
    if source is None or (isinstance(source, str) and not source):
        raise BadInput("no tasks: give a file with --tasks")
    if not isinstance(source, str):
        return in_memory(source, name)
    if loader := find_benchmark(source):
        return in_memory(loader(), source)
    return read_records(source, settings.field)


def _task(record: Record, fields: FieldMap, number: str) -> Task:
    with _located(record.where):
        return fields.task(record.data, default_id=record.key or number)


def _check_no_gaps(tasks: Sequence[Task], records: Sequence[Record]) -> None:
    gaps = [r for r, task in zip(records, tasks, strict=True) if not (task.answers or task.rubrics)]
    if 0 < len(gaps) < len(tasks):
        raise BadInput(f"{gaps[0].where}: no answer and no rubrics, though other tasks have them")


def _guesses(fields: FieldMap, tasks: Sequence[Task]) -> Iterator[str]:
    """What a file may have meant otherwise."""
    if "from 1" in fields.convention.used:
        yield "the answers count the choices from 1, since one is past the end when counted from 0"
    if "several" in fields.convention.used:
        yield (
            "where an answer lists several options, all are needed; if any one will do, give "
            f"--field any_of={next(iter(fields.used['answer']))}"
        )
    if unplaced := fields.convention.unplaced:
        yield f"in {unplaced:,} of the tasks, the answer is none of the choices"
    if media := sum(has_media(task.messages) for task in tasks):
        yield (
            f"{media:,} of the tasks hold images or other media, which a candidate finds in "
            "`messages` alone: the query and the context hold only the text"
        )


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None
