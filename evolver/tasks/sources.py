"""From a run's settings to its splits: the user's own first, and the rest dealt."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from evolver.settings.tasks import TaskSettings
from evolver.tasks.groups import same_input
from evolver.tasks.memory import Records
from evolver.tasks.names import parse_named
from evolver.tasks.reader import TaskFile, read_together
from evolver.tasks.registry import find_benchmark
from evolver.tasks.splits import split
from evolver.tasks.task import SPLITS, Splits, Task

SOURCES = ("tasks", "validation", "test")  # the settings that name tasks


def task_files(settings: TaskSettings) -> list[Path]:
    """The files that the settings name, as far as they exist."""
    names = (getattr(settings, source) for source in SOURCES)
    paths = (Path(name).expanduser() for name in names if name and not find_benchmark(name))
    return [path for path in paths if path.is_file()]


def read_splits(settings: TaskSettings, records: Mapping[str, Records] | None = None) -> Splits:
    """`records` stand in for the files of some of `SOURCES`."""
    return split_sources(read_sources(settings, records), settings)


def read_sources(
    settings: TaskSettings, records: Mapping[str, Records] | None = None
) -> dict[str, TaskFile]:
    sources = {name: (records or {}).get(name, getattr(settings, name)) for name in SOURCES}
    given = {n: source for n, source in sources.items() if source is not None or n == "tasks"}
    return read_together(given, settings)


def split_sources(files: Mapping[str, TaskFile], settings: TaskSettings) -> Splits:
    own, notes = _by_column(files["tasks"], settings)
    for name in SOURCES[1:]:
        own[name] += files[name].tasks if name in files else ()
    splits = split(own["train"], settings, own["validation"], own["test"])
    return replace(splits, warnings=(*files["tasks"].warnings, *notes, *_overlaps(splits)))


def _by_column(file: TaskFile, settings: TaskSettings) -> tuple[dict[str, list[Task]], list[str]]:
    own: dict[str, list[Task]] = {name: [] for name in SPLITS}
    column, found = file.fields.get("split"), set(file.splits)
    note = ""
    if len(found) == 1 and "train" not in found:
        note = f"{column!r} puts every task in {file.splits[0]}, so the column is ignored"
    elif len(found) > 1 and settings.shares and "split" not in parse_named(settings.field):
        note = (
            f"a share is given, so the splits in {column!r} are ignored and their tasks mixed; "
            f"to keep them, give --field split={column}"
        )
    if note or len(found) < 2:
        own["train"] += file.tasks
        return own, [note] if note else []
    for task, name in zip(file.tasks, file.splits, strict=True):
        own[name].append(task)
    if own["train"]:
        return own, []
    own["train"], own["validation"] = own["validation"], []
    return own, [f"{column!r} puts no task in train, so its validation tasks serve as train"]


def _overlaps(splits: Splits) -> Iterator[str]:
    """Only splits that the user made can overlap."""
    for held_out, seen in (("test", "train"), ("test", "validation"), ("validation", "train")):
        tasks, others = getattr(splits, held_out), getattr(splits, seen)
        inputs, groups = set(map(same_input, others)), {task.group for task in others} - {""}
        twins = [task for task in tasks if same_input(task) in inputs]
        kin = [task for task in tasks if task.group in groups and same_input(task) not in inputs]
        for found, how in ((twins, "also stand in"), (kin, "share their context or group with")):
            if found:
                yield (
                    f"{len(found):,} of {len(tasks):,} {held_out} tasks {how} {seen}, such as "
                    f"{found[0].query!r:.60}, so the {held_out} score may be too high"
                )
