"""Where tasks are right or wrong: what a line's past says of each task, and so of a child.

A model's answer to a borderline task changes with any edit, while a task that ten relatives have
failed is not passed by luck. So a child is compared with its rival's *chance* on each task, and
is described by two shares: of the failures that it mends, and of the successes that it breaks.
Bayes' rule weighs a grid of such pairs, at several levels of noise. None of this is ever shown.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evolver.architect.results import standing_of
from evolver.engine.view import Marks, RunView

Floats = NDArray[np.float64]
Places = NDArray[np.intp]  # of tasks, in the race

# Each value with its prior weight. Most edits mend nothing, and most break nothing.
_MENDS = {0.0: 0.45, 0.03: 0.15, 0.06: 0.14, 0.12: 0.12, 0.2: 0.08, 0.35: 0.04, 0.6: 0.02}
_BREAKS = {0.0: 0.53, 0.03: 0.14, 0.06: 0.14, 0.12: 0.11, 0.3: 0.05, 0.8: 0.03}
# Imagined results at the mean, beside a task's real ones. Near 0, one result settles a task.
_NOISE = {0.01: 0.3, 0.1: 0.2, 0.3: 0.3, 0.7: 0.2}

_LINE, _LOSERS = 6, 10  # the latest champions, and children that lost to them, that are consulted
_LOOK_BACK = 40  # proposals, for those losers
_KEPT = 0.7  # of a result's weight with each promotion since, as the line drifts from it
_WILD = 0.3  # a child that mends or breaks such a share says little of its rival's chances
_PRIOR_CHILDREN = 8  # the prior counts as so many children, beside the run's own
ALIKE = 4  # times likelier to be mended, for a failure like those that the author was shown
_SUREST_MEND = 0.9  # however alike, so that one failure cannot rule a pair of shares out
_MEAN_RANGE = (0.05, 0.95)  # likewise for a rival that fails or passes everything
_SMALLEST_GAIN = 0.003  # a change that gains less is not worth its risk

_mends, _breaks = (
    grid.reshape(-1, 1) for grid in np.meshgrid([*_MENDS], [*_BREAKS], indexing="ij")
)
_prior = np.outer([*_MENDS.values()], [*_BREAKS.values()]).ravel()
_noise = np.array([*_NOISE]).reshape(-1, 1, 1)
_is_mild = ((_mends < _WILD) & (_breaks < _WILD)).ravel()


class Outlook(NamedTuple):
    gain: float  # expected, in the mean score
    upside: float  # expected, if we could learn the truth and keep the child only where it pays

    @property
    def pays(self) -> bool:
        return self.gain > _SMALLEST_GAIN


class Record:
    """Of `rival`, its line of champions and their other children, on the tasks of one race."""

    def __init__(
        self, view: RunView, rival: str, marks: Marks, tasks: Sequence[str], alike: Sequence[bool]
    ) -> None:
        self._places = {task: place for place, task in enumerate(tasks)}
        self._totals, self._counts = np.zeros(len(tasks)), np.zeros(len(tasks))
        self._mean = float(np.clip(self._results(marks)[1].mean(), *_MEAN_RANGE))
        self._noise_odds = np.log([*_NOISE.values()])
        self._children = _PRIOR_CHILDREN * _prior
        for sha, promoted in _relatives(view, rival):
            self._learn(marks if sha == rival else view.marks.get(sha, {}), promoted=promoted)

        before = self._chances(slice(None))
        self.chances: Floats = _normalised(self._noise_odds) @ before[:, 0]
        focus = np.where(alike, ALIKE, 1.0)
        # So that a share of mended failures stays the mean over all of them.
        focus /= np.average(focus, weights=1 - self.chances)
        self._after = _changed(before, focus)
        self._gains = (self._after - before).mean(axis=2)

    def outlook(self, marks: Marks) -> Outlook:
        """For a child with these results."""
        places, values = self._results(marks)
        odds = _likelihood(self._after[:, :, places], values)
        belief = _normalised(odds + self._noise_odds[:, None] + np.log(self._children))
        upside = np.maximum(self._gains - _SMALLEST_GAIN, 0)
        # Rounded, so that the last bit of a sum cannot decide otherwise on another machine.
        return Outlook(*(round(float((belief * x).sum()), 9) for x in (self._gains, upside)))

    def _learn(self, marks: Marks, *, promoted: bool) -> None:
        """From one relative: how noisy tasks are, what children do, and each task's chance."""
        places, values = self._results(marks)
        weight = 1.0
        if self._counts.any():
            before = self._chances(places)
            odds = _likelihood(_changed(before, 1.0), values) + np.log(_prior)
            self._noise_odds = np.logaddexp.reduce(odds + self._noise_odds[:, None], axis=1)
            noise = _normalised(self._noise_odds)
            belief = noise @ np.array([_normalised(row) for row in odds])  # by pair of shares
            self._children = self._children + belief
            if promoted:
                self._age(places, values, noise @ before[:, 0], float(belief @ _mends.ravel()))
            else:
                weight = float(belief @ _is_mild)
        self._totals[places] += weight * values
        self._counts[places] += weight

    def _age(self, places: Places, values: Floats, chances: Floats, mends: float) -> None:
        """Discount the results from before a champion that got `values` and mended such a share.

        Where it passes what its line failed, they hold only as far as that pass was luck.
        """
        by_luck = chances / (chances + mends * (1 - chances))
        kept = np.full(len(self._counts), _KEPT)
        kept[places] *= np.where(values > chances + 0.5, by_luck, 1)
        self._totals *= kept
        self._counts *= kept

    def _chances(self, places: Places | slice) -> Floats:
        """The rival's, by level of noise and by task. The axis between is for pairs of shares."""
        totals, counts = self._totals[places], self._counts[places]
        chances: Floats = (totals + _noise * self._mean) / (counts + _noise)
        return chances

    def _results(self, marks: Marks) -> tuple[Places, Floats]:
        known = [task for task in self._places if task in marks]
        places = np.array([self._places[task] for task in known], dtype=np.intp)
        return places, np.clip([marks[task].value or 0.0 for task in known], 0, 1)


def _relatives(view: RunView, rival: str) -> Iterator[tuple[str, bool]]:
    """Oldest first, each with whether it is a champion of the line."""
    losers: Mapping[str, list[str]] = {sha: [] for sha in _line(view, rival)}
    room = _LOSERS
    for made in reversed(view.proposals[-_LOOK_BACK:]):
        own = standing_of(made)
        if room and own and own.rival and own.rival in losers and own.sha not in losers:
            losers[own.rival].insert(0, own.sha)
            room -= 1
    for champion in reversed([*losers]):
        yield champion, True
        yield from ((sha, False) for sha in losers[champion])


def _line(view: RunView, sha: str) -> list[str]:
    line = [sha]
    while len(line) < _LINE and (own := view.standings[line[-1]]).won and own.rival:
        line.append(own.rival)
    return line


def _changed(chances: Floats, focus: Floats | float) -> Floats:
    """A child's chances: by level of noise, pair of shares and task."""
    after: Floats = (
        chances + np.minimum(_SUREST_MEND, _mends * focus) * (1 - chances) - _breaks * chances
    )
    return after


def _likelihood(chances: Floats, values: Floats) -> Floats:
    logs: Floats = np.log(chances) @ values + np.log1p(-chances) @ (1 - values)
    return logs


def _normalised(logs: Floats) -> Floats:
    weights: Floats = np.exp(logs - logs.max())
    return weights / float(weights.sum())
