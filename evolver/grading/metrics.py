"""Scores of a whole set, for labels so skewed that accuracy rewards naming the commonest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from evolver.errors import BadInput
from evolver.grading.choose import kind_of
from evolver.grading.final_answer import find_answer
from evolver.grading.matching import MATCHERS, examined
from evolver.tasks.task import Splits, Task

_TITLES = {"macro_f1": "macro-F1", "balanced_accuracy": "balanced accuracy"}
_FEW_LABELS = 20


def set_score(metric: str, golds: Sequence[str], given: Sequence[str]) -> float:
    """The mean over the labels among `golds`. An empty text is a reply that gave none."""
    expected, said = Counter(golds), Counter(given)
    hits = Counter(label for label, other in zip(golds, given, strict=True) if label == other)
    if metric == "macro_f1":
        return fmean(2 * hits[label] / (n + said[label]) for label, n in expected.items())
    return fmean(hits[label] / n for label, n in expected.items())


class SetMetric:
    """Each label counts alike, however many tasks have it."""

    def __init__(self, name: str, splits: Splits) -> None:
        self.name = name
        self.title = _TITLES[name]
        tasks = splits.all
        if odd := next((task for task in tasks if len(task.answers) != 1), None):
            raise BadInput(
                f"--metric {name} needs one label as each task's answer,"
                f" but task {odd.task_id!r:.60} has {len(odd.answers)}"
            )
        examples = {task.label: task for task in tasks}
        if len(examples) > max(_FEW_LABELS, len(tasks) / 2):
            raise BadInput(
                f"--metric {name} needs labels that repeat,"
                f" but {len(tasks):,} tasks have {len(examples):,} different answers"
            )
        self._labels = [
            (label, task.answers, MATCHERS[kind_of(task) or "exact"])
            for label, task in sorted(examples.items())
        ]
        self._counts = Counter(task.label for task in splits.train)
        self._rarest = min(self._counts.values(), default=1)

    def of(self, golds: Sequence[str], given: Sequence[str]) -> float:
        return set_score(self.name, golds, given)

    def cost(self, label: str) -> float:
        """Of missing a task with this label, up to 1 for the rarest. It steers the search.

        For balanced accuracy it is exact. Macro-F1 is no sum over tasks, and a miss on a common
        label is also a false alarm for a rare one, so there the labels' costs lie closer together.
        """
        share = self._rarest / self._counts.get(label, self._rarest)
        return float(share**0.5) if self.name == "macro_f1" else share

    async def predicted(self, reply: str, task: Task, score: float) -> str:
        """The label that a reply gave, or an empty text. The grader says if it is the right one."""
        return task.label if score >= 1 else await examined(self._other, reply, task, blocks=True)

    def _other(self, reply: str, task: Task) -> str:
        answer = find_answer(reply, task)
        for label, answers, matcher in self._labels:
            if label != task.label:
                result = matcher.compare(answer, replace(task, answers=answers))
                if (result[0] if isinstance(result, tuple) else result) == 1:
                    return label
        return ""
