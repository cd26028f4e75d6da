"""Whether a problem's score varies from one measurement to the next, and what follows from it."""

from __future__ import annotations

import math
from collections.abc import Callable

from archive.hashing import digest
from archive.journal import Journal
from archive.trials import Trial

NOISE = "noise"  # the decision that holds it
FEWEST_PAIRS = 12
_MOST_PAIRS = 256
_SECONDS = 120.0  # that the last comparison may take, if that is more than the fewest pairs need


def fresh_repeat(*purpose: object) -> int:
    """A repeat number of its own, so that no stored trial answers for a new measurement."""
    return 1 + int(digest(*purpose)[:12], 16)


def affordable_pairs(seconds: float, fewest: int = FEWEST_PAIRS) -> int:
    """How often to measure each of two candidates, where one measurement takes so long."""
    return max(fewest, min(_MOST_PAIRS, int(_SECONDS / max(2 * seconds, 1e-9))))


class Noise:
    """Found once two trials of one candidate on one task differ, and then kept for the run."""

    def __init__(self, journal: Journal, notify: Callable[[str], None], *, alone: bool) -> None:
        """With `alone`, noisy trials run one at a time, since they would slow each other down."""
        self._journal = journal
        self._notify = notify
        self._alone = alone
        self.seconds: float | None = journal.decision(NOISE)  # of one trial, once it is found

    @property
    def found(self) -> bool:
        return self.seconds is not None

    @property
    def needs_quiet(self) -> bool:
        return self.found and self._alone

    def compare(self, again: Trial, first_key: str) -> None:
        log = self._journal.trials
        if self.found or not (first := log.get(first_key)):
            return
        # A sum that threads added up in another order is no noise.
        if first.status == again.status and math.isclose(first.score, again.score):
            return
        self.seconds = min(log.seconds(first.key), log.seconds(again.key))
        self._journal.set_decision(NOISE, self.seconds)
        self._notify(
            "The score varies between evaluations, so a child must win in repeated measurements."
            + " Evaluations run one at a time; --parallel-evaluations changes that." * self._alone
        )
