"""Seed against champion, task by task, on the most trustworthy split that both have seen."""

from __future__ import annotations

from collections import defaultdict

from archive.history import History
from evolver.inspection.run import Run
from evolver.inspection.scores import Row, mean
from evolver.report.text import answer_texts, excerpt, own_score

_CHANGES = 100  # of each kind
_CATEGORIES = 24
_TEXT_CHARS = 800


def comparison(run: Run) -> Row | None:
    history = run.history
    if history.best == history.started.seed:
        return None
    diff = run.diff()
    shared = {row["split"] for row in diff["splits"]}
    if not (history.ending and history.ending.holdout):
        shared.discard("test")  # a test that is not complete says nothing
    split = next((name for name in ("test", "validation", "train") if name in shared), None)
    if split is None:
        return None
    before, after = (_by_task(run.trials(name, split)) for name in ("seed", "best"))
    tasks = [task for task in before if task in after]
    by_category: dict[str, list[str]] = defaultdict(list)
    for task in tasks:
        by_category[run.labels[task].category].append(task)
    largest = sorted(by_category.items(), key=lambda item: (-len(item[1]), item[0]))
    if rest := [task for _, some in largest[_CATEGORIES:] for task in some]:
        largest[_CATEGORIES:] = [("all others", rest)]
    return {
        "split": split,
        "tasks": len(tasks),
        "scores": [_mean(side, tasks, "score") for side in (before, after)],
        "tokens": [_mean(side, tasks, "tokens") for side in (before, after)],
        "categories": [
            {
                "name": excerpt(name, 80),
                "tasks": len(some),
                "seed": _mean(before, some, "score"),
                "best": _mean(after, some, "score"),
                "shown": [
                    own_score(history, _mean(side, some, "score")) for side in (before, after)
                ],
            }
            for name, some in largest
        ],
        "fixed": _changes(history, diff["fixed"], split),
        "broken": _changes(history, diff["broken"], split),
    }


def _by_task(trials: list[Row]) -> dict[str, list[Row]]:
    repeats = defaultdict(list)
    for trial in trials:
        repeats[trial["task"]].append(trial)
    return repeats


def _mean(side: dict[str, list[Row]], tasks: list[str], field: str) -> float | None:
    return mean(mean(trial[field] for trial in side[task]) for task in tasks)


def _changes(history: History, rows: list[Row], split: str) -> Row:
    rows = [row for row in rows if row["split"] == split]
    return {"count": len(rows), "shown": [_change(history, row) for row in rows[:_CHANGES]]}


def _change(history: History, row: Row) -> Row:
    sides = {
        side: {
            "score": row[side],
            "status": row[f"{side}_status"],
            "shown": own_score(history, row[side]),
            **answer_texts(row[f"{side}_answer"], _TEXT_CHARS),
            "feedback": excerpt(row[f"{side}_feedback"], _TEXT_CHARS // 2),
        }
        for side in ("before", "after")
    }
    return {
        "task_id": excerpt(row["task_id"], 80),
        "query": excerpt(row["query"], _TEXT_CHARS),
        "expected": excerpt(" or ".join(map(str, row["expected"])), _TEXT_CHARS // 2),
        **sides,
    }
