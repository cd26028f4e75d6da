"""Group a candidate's failures by what they share, without asking a model."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from evolver.architect.reply import one_line
from evolver.architect.wording import kind
from evolver.engine.slot import Case
from evolver.tasks.task import Task

_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\u3040-\u9fff]{3,30}")
_QUESTION_CHARS = 2000
_MOST_GROUPS, _MOST_CLUSTERS = 8, 12  # the rest are too small to be worth the search
_FEWEST_IN_CLUSTER = 3  # two share some word by chance
_FEWEST = 4  # failures that make a group
_STANDS_OUT = 2  # standard errors above the failure rate of all tasks
_LUCK = 0.05  # that any of the traits is named although none matters


@dataclass(frozen=True)
class Group:
    shared: str  # in words; empty where they share nothing, or luck could explain it
    cases: Sequence[Case]


def group(failures: Sequence[Case], passed: Sequence[Task]) -> list[Group]:
    """The largest first, and each failure in one.

    A group gave no answer in the same way, gave an answer that no task expects, or has a category
    or a word of the question with which failing is commoner than without.
    """
    found: list[Group] = []
    left = list(failures)

    def take(shared: str, cases: Sequence[Case]) -> None:
        found.append(Group(shared, cases))
        taken = {case.task.digest for case in cases}
        left[:] = [case for case in left if case.task.digest not in taken]

    for how in dict.fromkeys(kind(case) for case in left if case.trial.status != "answered"):
        take(f"it {how}", [case for case in left if kind(case) == how])

    owned = {case.task.digest: traits(case.task) for case in failures}
    failing = Counter(trait for own in owned.values() for trait in own)
    passing = Counter(trait for task in passed for trait in traits(task))
    tried = sum(times >= _FEWEST for times in (failing + passing).values())
    rate = len(failures) / max(1, len(failures) + len(passed))
    while len(found) < _MOST_GROUPS and rate < 1:
        open_ = Counter(trait for case in left for trait in owned[case.task.digest])
        excess = {t: _excess(n, passing[t], rate) for t, n in sorted(open_.items()) if n >= _FEWEST}
        best = max(excess, key=excess.__getitem__, default=None)
        if best is None or excess[best] < _STANDS_OUT:
            break
        tally = f"{failing[best]} of the {failing[best] + passing[best]} such tasks run fail"
        # Among so many words, some stand out by chance.
        telling = tried * _luck(failing[best], passing[best], len(failures), len(passed)) <= _LUCK
        cases = [case for case in left if best in owned[case.task.digest]]
        take(f"{best} ({tally})" * telling, cases)

    tasks = (*passed, *(case.task for case in failures))
    expected = {answer.strip().casefold() for task in tasks for answer in task.answers}
    by_answer: dict[str, list[Case]] = defaultdict(list)
    for case in left:
        by_answer[case.evidence.answer.strip().casefold()].append(case)
    for answer, cases in by_answer.items():
        if len(cases) >= _FEWEST and answer not in expected and len(found) < _MOST_GROUPS:
            take(f"it answered {one_line(cases[0].evidence.answer)[:60]!r}", cases)

    found.sort(key=lambda alike: -len(alike.cases))
    return [*found, Group("", left)] if left else found


def clusters(cases: Sequence[Case], among: Collection[Task]) -> list[list[Case]]:
    """Cases whose questions share a trait that most tasks lack, the largest first, then the rest.

    Unlike a group, a cluster says nothing of why they fail. It only sets which are shown together.
    """
    overall = Counter(trait for task in among for trait in traits(task))
    found: list[list[Case]] = []
    left = list(cases)
    while left and len(found) < _MOST_CLUSTERS:
        shared = Counter(trait for case in left for trait in traits(case.task))
        worth = {
            trait: count * math.log(len(among) / overall[trait])
            for trait, count in sorted(shared.items())
            if count >= _FEWEST_IN_CLUSTER and 2 * overall[trait] <= len(among)
        }
        if not worth:
            break
        best = max(worth, key=worth.__getitem__)
        found.append([case for case in left if best in traits(case.task)])
        left = [case for case in left if best not in traits(case.task)]
    return [*sorted(found, key=len, reverse=True), *([left] if left else [])]


def traits(task: Task) -> frozenset[str]:
    """What a task may share with others, in words."""
    return _traits(task.category, task.query[:_QUESTION_CHARS])


@lru_cache(maxsize=2048)
def _traits(category: str, question: str) -> frozenset[str]:
    found = {f"the question has {word!r}" for word in _WORD.findall(question.casefold())}
    return frozenset(
        found | {f"the category is {one_line(category)[:60]!r}"} if category else found
    )


def _luck(failed: int, passed: int, all_failed: int, all_passed: int) -> float:
    """The chance that so many fail, or more, of as many tasks drawn blindly."""
    run = failed + passed
    ways = (math.comb(all_failed, run - k) * math.comb(all_passed, k) for k in range(passed + 1))
    return sum(ways) / math.comb(all_failed + all_passed, run)


def _excess(failed: int, passed: int, rate: float) -> float:
    run = failed + passed
    return (failed - run * rate) / math.sqrt(run * rate * (1 - rate))
