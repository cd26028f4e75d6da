"""Which tasks must share a split, because one would give the other away."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from archive.hashing import digest, sha256, short
from evolver.tasks.chat import LONG_MESSAGE, has_media
from evolver.tasks.task import Task

_TELLING_PARAGRAPH = 200  # characters


def assign_groups(tasks: Sequence[Task]) -> tuple[Task, ...]:
    """Give each task without a `context_id` the group that its context implies, if any."""
    if len(tasks) > 1 and len({task.group for task in tasks}) == 1:
        tasks = [replace(task, group="") for task in tasks]  # one id for all groups nothing
    texts = [set() if task.group else _documents(task) for task in tasks]
    sharers = Counter(text for documents in texts for text in documents)
    links = [
        [same_input(task), *(text for text in documents if 2 * sharers[text] <= len(tasks))]
        for task, documents in zip(tasks, texts, strict=True)
    ]
    grouped = list(tasks)
    for members in connected(links):
        if len(members) > 1:
            name = min(short(sha256("".join(same_input(tasks[i])))) for i in members)
            for i in members:
                grouped[i] = replace(tasks[i], group=tasks[i].group or name)
    return tuple(grouped)


def same_input(task: Task) -> tuple[str, str, str]:
    """Equal for tasks that a candidate cannot tell apart."""
    return task.context, task.query, digest(task.messages) if has_media(task.messages) else ""


def connected(links: Iterable[Iterable[Hashable]]) -> list[list[int]]:
    """The positions of items, gathered wherever two items have a link in common."""
    leaders: list[int] = []
    first: dict[Hashable, int] = {}

    def leader(item: int) -> int:
        while leaders[item] != item:
            leaders[item] = leaders[leaders[item]]
            item = leaders[item]
        return item

    for item, keys in enumerate(links):
        leaders.append(item)
        for key in keys:
            leaders[leader(item)] = leader(first.setdefault(key, item))
    members: dict[int, list[int]] = {}
    for item in range(len(leaders)):
        members.setdefault(leader(item), []).append(item)
    return list(members.values())


def _documents(task: Task) -> set[str]:
    """The context; and of a chat the first user message, which its later turns repeat.

    Where document and question share that message, its longest paragraph stands for the document.
    """
    opening = next((m["content"] for m in task.messages if m["role"] == "user"), "")
    if not isinstance(opening, str):  # the same words about another image are another document
        return {digest(opening)}
    paragraph = max(opening.split("\n"), key=len) if len(opening) > LONG_MESSAGE else ""
    texts = {task.context, opening, paragraph if len(paragraph) >= _TELLING_PARAGRAPH else ""}
    return {text for text in texts if text.strip()}
