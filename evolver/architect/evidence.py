"""What the dossier holds on one parent, as sections of a prompt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from string import ascii_uppercase
from typing import TypeVar

from evolver.architect import cases, history, likeness, wording
from evolver.architect.dossier import Dossier
from evolver.engine.slot import Case, Slot
from evolver.settings.architect import ArchitectSettings
from evolver.text.numbers import count
from evolver.text.sections import Quote, Section

T = TypeVar("T")

_IN_FULL = 2  # of the failures shown
_SUCCESSES = 2
_CLUSTERS_SHOWN = 3  # about as many faults as one child can mend
_FILLED = 2 / 3  # of the room for failures, by stray ones: they cost as much, and teach less
_LONGEST_TEXT = 1 / 12  # of the prompt's bound, for one context or one call


@dataclass(frozen=True, kw_only=True)
class Failure(Section):
    """A section that shows one task on which the parent falls short."""

    task: str  # its digest


class Evidence:
    """Each child of a parent starts from another group of failures, and sees other examples."""

    def __init__(self, slot: Slot, sha: str, settings: ArchitectSettings) -> None:
        self.dossier = Dossier(slot)
        self.sha = sha
        self.unfinished = max(0, slot.number - len(slot.view.proposals))  # proposals before this
        self.turn = slot.view.visits.get(sha, 0) + self.unfinished
        self._slot = slot
        self._settings = settings

    def sections(self, *, tasks: bool = True) -> list[Section]:
        """Without `tasks`, no text of a task is shown."""
        dossier = self.dossier
        if not dossier.problem.bounded:
            shown = [*self._results(), *history.other_approaches(dossier, self.sha)]
        else:
            shown = [*self._overview(), *self._failures(), *self._successes()]
        scores = Section("How it scores", self.scores(self.sha))
        return [scores, *(shown if tasks else ()), *history.attempts(dossier)]

    def scores(self, sha: str) -> str:
        dossier, champion = self.dossier, self.dossier.view.champion
        role = ", the champion" if sha == champion else ""
        text = f"It is {dossier.name(sha)}{role}. {wording.standing(dossier, sha)}"
        if sha == champion:
            return text
        return f"{text} Beside the champion: {wording.versus(dossier, sha, champion)}."

    @cached_property
    def groups(self) -> list[tuple[str, likeness.Group]]:
        """Each with its letter, which is empty where nothing can be said of it."""
        dossier, sha = self.dossier, self.sha
        failed = dossier.failed(sha)
        self._slot.shared_rng(f"failures/{sha}").shuffle(failed)
        passed = [dossier.tasks[task] for task in dossier.passed(sha)]
        found = likeness.group([dossier.case(sha, task) for task in failed], passed)
        letters = iter(ascii_uppercase)
        return [(next(letters) if group.shared else "", group) for group in found]

    @cached_property
    def chosen(self) -> list[tuple[str, Case]]:
        """The failures to show, each with its group's letter, in the order of the prompt."""
        dossier, most = self.dossier, self._settings.failure_samples
        run = [dossier.tasks[task] for task in dossier.marks(self.sha)]
        step = (self._slot.number - 1) * max(_IN_FULL, most // _CLUSTERS_SHOWN)
        queues = [
            [(letter, case) for case in _rotated(cluster, step)]
            for letter, group in self.groups
            for cluster in likeness.clusters(group.cases, run)
        ]
        queues = _rotated(queues, self.turn)
        # Many examples of a few faults teach more than one of each.
        taken = _in_turn(queues[:_CLUSTERS_SHOWN])[:most]
        others = [item for queue in queues[_CLUSTERS_SHOWN:] for item in queue]
        taken += others[: max(0, int(_FILLED * most) - len(taken))]
        digests = {case.task.digest for _, case in taken}
        return [item for queue in queues for item in queue if item[1].task.digest in digests]

    def _overview(self) -> list[Section]:
        failed = [case for _, group in self.groups for case in group.cases]
        labels = Counter(wording.kind(case) for case in failed if case.trial.status == "answered")
        guessed = ", ".join(f"{n} {wording.explained(k)}" for k, n in labels.most_common() if k)
        alike = "\n".join(
            f"{letter}: {count(len(group.cases), 'failure')} where {group.shared}"
            for letter, group in self.groups
            if letter
        )
        quotes = [
            Quote("Groups of like failures", alike, weight=6),
            Quote("Labels of the wrong answers, which are guesses", guessed, weight=2),
        ]
        text = f"It falls short on {count(len(failed), 'task')}."
        run = len(self.dossier.marks(self.sha))
        if ran_more := run > len(self.dossier.view.common) > 0:
            text = f"It has run {run:,} tasks in all, and falls short on {len(failed):,}."
        quotes = [quote for quote in quotes if quote.text]
        return [Section("Its failures", text, quotes)] if failed or ran_more else []

    def _failures(self) -> Iterator[Section]:
        said: set[str] = set()
        for place, (letter, case) in enumerate(self.chosen, 1):
            about = ", ".join(filter(None, (letter and f"group {letter}", wording.label(case))))
            title = f"Failure on {self.dossier.task_name(case.task.digest)}"
            title += f" ({about})" * bool(about)
            if place <= _IN_FULL:
                cases.is_news(case, said)
                yield self._in_full(title, case, optional=place > 1)
            else:
                score = case.trial.score
                text = f"Score {wording.number(score)}." if score else ""
                quotes = [cases.briefly(case, said)]
                yield Failure(title, text, quotes, optional=True, task=case.task.digest)

    def _successes(self) -> Iterator[Section]:
        passed = _rotated(self.dossier.passed(self.sha), self.turn * _SUCCESSES)
        for task in passed[: min(_SUCCESSES, self._settings.failure_samples)]:
            quote = cases.briefly(self.dossier.case(self.sha, task), set())
            yield Section(
                f"Success on {self.dossier.task_name(task)}", quotes=[quote], optional=True
            )

    def _results(self) -> Iterator[Section]:
        """Where no score is the highest possible: failures first, then where others did better."""
        dossier, marks = self.dossier, self.dossier.marks(self.sha)
        best = {task: mark.value for task, mark in marks.items()}
        for others in dossier.view.marks.values():
            for task in others.keys() & best.keys():
                scores = (v for v in (best[task], others[task].value) if v is not None)
                best[task] = max(scores, default=None)
        tasks = _rotated(sorted(marks), self.turn * _IN_FULL)
        tasks.sort(key=lambda t: (marks[t].value is not None, marks[t].value == best[t]))
        tasks = tasks[: self._settings.failure_samples]
        names = {task: dossier.task_name(task) for task in tasks}
        for place, task in enumerate(tasks[:_IN_FULL]):
            title = f"Its result on {names[task]}" if len(dossier.tasks) > 1 else "Its result"
            yield self._in_full(title, dossier.case(self.sha, task), optional=place > 0)
        if len(tasks) > _IN_FULL:
            table = "\n".join(
                f"{names[task]}: {wording.score(dossier, marks[task].value)}"
                + f" (best so far {wording.score(dossier, best[task])})"
                * (best[task] != marks[task].value)
                for task in tasks
            )
            yield Section("Its scores by task", quotes=[Quote("", table, weight=8)])

    def _in_full(self, title: str, case: Case, *, optional: bool) -> Failure:
        most = int(self._settings.prompt_chars * _LONGEST_TEXT)
        quotes = cases.in_full(self.dossier, case, most)
        return Failure(
            title, cases.summary(self.dossier, case), quotes, optional, task=case.task.digest
        )


def _in_turn(queues: Sequence[Sequence[T]]) -> list[T]:
    return [item for items in zip_longest(*queues) for item in items if item]


def _rotated(items: Sequence[T], by: int) -> list[T]:
    at = by % len(items) if items else 0
    return [*items[at:], *items[:at]]
