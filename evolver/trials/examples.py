"""Solved train tasks, as a protocol may see them."""

from __future__ import annotations

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from evolver.grading.text import words
from evolver.tasks.task import Task

_COMPARED_CHARS = 2000  # of a text


class Examples:
    def __init__(self, train: Sequence[Task] = ()) -> None:
        self._train = train

    def pick(self, task: Task, count: int, like: str) -> list[dict[str, str]]:
        """By shared words, the rarer the better. Ties keep one order, so prompts share a prefix."""
        solved, scores = self._solved, defaultdict[int, float](float)
        for word in sorted(set(words(like[:_COMPARED_CHARS]))):
            for place, weight in self._index.get(word, ()):
                scores[place] += weight
        allowed = (place for place, other in enumerate(solved) if not _is_kin(other, task))
        best = heapq.nlargest(count, allowed, key=lambda place: scores.get(place, 0.0))
        chosen = (solved[place] for place in best)
        return [{"query": t.query, "context": t.context, "answer": t.answers[0]} for t in chosen]

    @cached_property
    def _solved(self) -> list[Task]:
        """Shuffled, since a file may be sorted by its answers."""
        distinct = {task.digest: task for task in self._train if task.answers}
        return [distinct[name] for name in sorted(distinct)]

    @cached_property
    def _index(self) -> dict[str, list[tuple[int, float]]]:
        """For each word, the tasks that have it, and what it adds to their tf-idf cosine."""
        texts = [set(words(f"{t.query}\n{t.context}"[:_COMPARED_CHARS])) for t in self._solved]
        counts = Counter(word for text in texts for word in text)
        weight = {word: math.log(1 + len(texts) / count) ** 2 for word, count in counts.items()}
        index = defaultdict(list)
        for place, text in enumerate(texts):
            length = math.sqrt(math.fsum(weight[word] for word in text))
            for word in text:
                index[word].append((place, weight[word] / length))
        return index


def _is_kin(one: Task, other: Task) -> bool:
    in_one_group = bool(one.group) and one.group == other.group
    return in_one_group or (one.query, one.context) == (other.query, other.context)
