"""CL-bench's two steps, on its own files: answer each record, then grade each answer."""

from __future__ import annotations

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from archive.hashing import digest
from evolver.errors import BadInput
from evolver.grading.grade import Grader
from evolver.models.meter import Meter
from evolver.tasks.fields import FieldMap
from evolver.tasks.formats import read_records
from evolver.tasks.task import Task
from loaders.contract import Outcome

Row = dict[str, Any]


@dataclass(frozen=True)
class Item:
    row: Row  # what is written back, with the step's own fields added
    task: Task


def read_items(path: Path, limit: int | None, *, answered: bool) -> list[Item]:
    fields, items = FieldMap(), []
    for number, record in enumerate(islice(read_records(path), limit)):
        try:
            task = fields.task(record.data, default_id=str(number))
            if answered and not isinstance(record.data.get("model_output", 0), str | None):
                raise BadInput("no text in model_output: this file must come from `evolver infer`")
        except BadInput as error:
            raise BadInput(f"{record.where}: {error}") from None
        row = {"idx": number, "messages": _messages(task), "rubrics": [], **record.data}
        items.append(Item(row, task))
    if not items:
        raise BadInput(f"{path} holds no records")
    return items


async def answer(temperature: float | None, item: Item, meter: Meter) -> Row:
    reply = await meter.ask("worker", _messages(item.task), temperature)
    if reply.finish == "length":
        return {"model_output": reply.text, "cut_off": True}
    if reply.finish in ("refused", "overflow"):  # kept, so that it counts as unsolved
        return {"model_output": "", "error": f"{reply.finish}: {reply.text}"}
    return {"model_output": reply.text}


async def grade(grader: Grader, item: Item, meter: Meter) -> Row:
    outcome = Outcome(status="answered", answer=item.row["model_output"] or "")
    found = await grader.grade(item.task, outcome, meter)
    return {
        "grading_rationale": found.detail.get("grading_rationale", found.feedback),
        "requirement_status": found.detail.get("requirement_status", []),
        "score": int(found.score) if found.score in (0, 1) else found.score,
        "graded": found.graded,
    }


class Output:
    """A JSONL file that grows by one row at a time, and that a later pass goes on with."""

    def __init__(self, path: Path, added: str, stamp: Mapping[str, str]) -> None:
        """`added` is a field that this step adds; `stamp` says in each row who did the step."""
        self.path = path
        self._added = added
        self._stamp = stamp
        self.rows = list(self._read()) if path.exists() else []

    def pending(self, items: Sequence[Item]) -> list[Item]:
        """Matched by content as well as by `idx`, since ids repeat."""
        done, left = Counter(map(self._key, self.rows)), []
        for item in items:
            done[key := self._key(item.row)] -= 1
            if done[key] < 0:
                left.append(item)
        return left

    def rows_for(self, items: Sequence[Item]) -> list[Row]:
        by_key = {self._key(row): row for row in self.rows}
        return [by_key[self._key(item.row)] for item in items]

    async def fill(
        self, items: Sequence[Item], step: Callable[[Item], Awaitable[Row]], workers: int
    ) -> None:
        """After a failure no item is begun, but those under way are still written."""
        queue, failures = iter(items), list[Exception]()

        async def work() -> None:
            while not failures and (item := next(queue, None)):
                try:
                    self._append({**item.row, **await step(item), **self._stamp})
                except Exception as failure:
                    failures.append(failure)

        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()  # fail before anything is paid for
        await asyncio.gather(*(work() for _ in range(workers)), return_exceptions=True)
        if failures:
            raise failures[0]

    def _key(self, row: Mapping[str, Any]) -> str:
        graded = row.get("model_output") if self._added == "score" else None
        return digest(row.get("idx"), row.get("messages"), row.get("rubrics"), graded)

    def _append(self, row: Row) -> None:
        with self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps(row) + "\n")
        self.rows.append(row)

    def _confirm_stamp(self, row: Row) -> None:
        for field, now in self._stamp.items():
            if row.get(field, now) != now:
                raise BadInput(
                    f"{self.path} was made by {row[field]}, not {now}: choose another --output"
                )

    def _read(self) -> Iterator[Row]:
        with self.path.open("r+b") as file:
            for number, line in enumerate(file, 1):
                row = _parsed(line)
                whole = line.endswith(b"\n")
                if row is None and not whole and line.startswith(b'{"idx"'):
                    file.truncate(file.tell() - len(line))  # a crash cut it short
                elif row is not None and self._added in row:
                    self._confirm_stamp(row)
                    if not whole:
                        file.write(b"\n")
                    yield row
                elif line.strip():
                    raise BadInput(
                        f"{self.path}, line {number}: not a row with {self._added}, so this is not "
                        "an earlier output; choose another --output"
                    )


def solving_rates(items: Sequence[Item], rows: Sequence[Row]) -> dict[str, tuple[int, int]]:
    """Solved and total, by category."""
    totals = Counter(item.task.category for item in items)
    pairs = zip(items, rows, strict=True)
    solved = Counter(item.task.category for item, row in pairs if row["score"] == 1)
    return {category: (solved[category], totals[category]) for category in sorted(totals)}


def _parsed(line: bytes) -> Row | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _messages(task: Task) -> list[Mapping[str, str]]:
    plain = "\n\n".join(filter(None, (task.context, task.query)))
    return list(task.messages) or [{"role": "user", "content": plain}]
