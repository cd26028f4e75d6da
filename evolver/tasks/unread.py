"""A context under an unusual name would be dropped, and every task asked without it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from evolver.settings.tasks import TaskSettings
from evolver.tasks.fields import FieldMap
from evolver.tasks.task import Task

_PROSE_BYTES = 25  # labels and names are shorter


def unread_context(tasks: Sequence[Task], settings: TaskSettings) -> str:
    """A warning if no task has a context while most hold prose in an unused field, or else ""."""
    if settings.has_own_grader or FieldMap(settings.field).was_named("context"):
        return ""
    if any(task.context or task.messages for task in tasks):
        return ""
    prose = Counter(
        name
        for task in tasks
        for name, value in task.metadata.items()
        if isinstance(value, str) and len(value.encode("utf-8", "replace")) >= _PROSE_BYTES
    )
    names = ", ".join(repr(name) for name, count in prose.items() if 2 * count > len(tasks))
    return names and (
        f"no task has a context, and the model will not see {names:.200}; "
        "if it should, give --field context=NAME"
    )
