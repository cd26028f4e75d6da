"""Parent pickers that keep unlike candidates in play, and not only the best on average."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from statistics import fmean

from evolver.engine.interfaces import Parents, RunView, Slot
from evolver.settings.groups import Settings

_BINS = 8  # along each feature, over the range seen so far
_DEFAULT_FEATURES = ("complexity", "diversity")


class ParetoParents:
    """A candidate that is best on some task, the more often the more tasks it is best on."""

    def pick(self, slot: Slot) -> Parents:
        view = slot.view
        ranked = _eligible(view)
        best: dict[str, float] = {}
        for sha in ranked:
            for task, mark in view.marks[sha].items():
                if mark.value is not None:
                    best[task] = max(mark.value, best.get(task, mark.value))
        floor = 0.0 if slot.problem.bounded else None  # to tie at nothing is not to be best
        led = {
            sha: [task for task, m in view.marks[sha].items() if m.value == best.get(task) != floor]
            for sha in ranked
        }
        leaders = Counter(task for tasks in led.values() for task in tasks)
        for sha in reversed(ranked):  # the weakest go first, where others match them on every task
            if all(leaders[task] > 1 for task in led[sha]):
                leaders.subtract(led.pop(sha))
        if not led:
            return Parents((view.champion,))
        return Parents(tuple(slot.rng("parent").choices([*led], [*map(len, led.values())])))


class MapElites:
    """The best of one cell in a grid over features, with every filled cell as likely."""

    def __init__(self, settings: Settings) -> None:
        given = settings.components.feature or settings.program.feature_dimensions
        self._features = given or _DEFAULT_FEATURES
        self._known: dict[tuple[str, int], list[float | None]] = {}  # by candidate and its tasks

    def pick(self, slot: Slot) -> Parents:
        ranked = _eligible(slot.view)
        columns = list(zip(*(self._place(slot, sha) for sha in ranked), strict=True))
        if slot.number == 1:
            self._warn_of_unknown(slot, columns)
        elites: dict[tuple[int | None, ...], str] = {}
        for sha, *cell in zip(ranked, *map(_binned, columns), strict=True):
            elites.setdefault(tuple(cell), sha)
        return Parents((slot.rng("parent").choice([*elites.values()] or [slot.view.champion]),))

    def _place(self, slot: Slot, sha: str) -> list[float | None]:
        marks = slot.view.marks[sha]
        if (sha, len(marks)) not in self._known:
            metrics = defaultdict(list)
            for mark in marks.values():
                for name, value in slot.trial(mark.trial).metrics.items():
                    metrics[name].append(value)
            self._known[sha, len(marks)] = [
                fmean(metrics[name]) if name in metrics else _of_source(slot, sha, name)
                for name in self._features
            ]
        return self._known[sha, len(marks)]

    def _warn_of_unknown(self, slot: Slot, columns: Sequence[Sequence[float | None]]) -> None:
        for name, column in zip(self._features, columns, strict=False):
            if all(value is None for value in column):
                slot.notify(f"The seed has no metric called {name!r}, so that feature may be idle.")


def _eligible(view: RunView) -> list[str]:
    """Best first. The population is not the limit: a specialist seldom survives a generation."""
    sound = (s.sha for s in view.ranked() if s.exact and s.feasible and s.score is not None)
    return [sha for sha in sound if view.marks.get(sha) and not view.candidates[sha].flags]


def _of_source(slot: Slot, sha: str, feature: str) -> float | None:
    source = slot.source(sha)
    if feature == "complexity":
        return len(source)
    if feature == "diversity":
        seed = slot.source(slot.view.seed)
        return 1 - SequenceMatcher(None, seed.split("\n"), source.split("\n")).ratio()
    return None


def _binned(values: Sequence[float | None]) -> list[int | None]:
    known = [value for value in values if value is not None]
    low, span = min(known, default=0.0), max(known, default=0.0) - min(known, default=0.0)
    return [
        None if value is None else min(_BINS - 1, int(_BINS * (value - low) / (span or 1.0)))
        for value in values
    ]
