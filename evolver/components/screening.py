"""Evaluators that probe a child on a few tasks, and spare the rest where it shows no promise."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import NormalDist, fmean, pstdev

from evolver.components.sample import FixedSample
from evolver.engine.interfaces import Evaluation
from evolver.engine.scoring import mean_value
from evolver.engine.slot import Slot
from evolver.settings.groups import Settings
from evolver.tasks.task import Task
from evolver.trials.objective import Mark

_COLD_START = 3  # exact scores, the seed's included, before any is approximate
_PEERS = 16


class _Screen(ABC):
    """The probe is the start of the exact sample, so a child that goes on wastes no trial."""

    def __init__(self, settings: Settings) -> None:
        self._exact = FixedSample(settings)
        self._settings = settings.components

    async def evaluate(self, slot: Slot, sha: str) -> Evaluation:
        tasks = self._exact.tasks(slot)
        probe = tasks[: self._settings.probe_tasks]
        cold = sum(standing.exact for standing in slot.view.standings.values()) < _COLD_START
        if not cold and len(probe) < len(tasks):
            marks = await slot.measure(sha, probe)
            if mean_value(marks) is None or not await self._promising(slot, probe, marks):
                return Evaluation(won=False, exact=False)
        return await self._exact.evaluate(slot, sha)

    @abstractmethod
    async def _promising(self, slot: Slot, probe: Sequence[Task], marks: Sequence[Mark]) -> bool:
        pass


class Approximate(_Screen):
    """The probe's score stands only where it shows, surely enough, that the child trails."""

    async def _promising(self, slot: Slot, probe: Sequence[Task], marks: Sequence[Mark]) -> bool:
        pairs = zip(marks, await slot.measure(slot.rival, probe), strict=True)
        leads = [a.value - b.value for a, b in pairs if a.value is not None and b.value is not None]
        if not leads or fmean(leads) >= 0:
            return True
        error = pstdev(leads) / math.sqrt(len(leads))
        trailing = NormalDist(fmean(leads), error).cdf(0) if error else 1.0
        return trailing < self._settings.confidence


class TwoPhase(_Screen):
    """A child goes on if its probe is among the best of the recent candidates' probes."""

    async def _promising(self, slot: Slot, probe: Sequence[Task], marks: Sequence[Mark]) -> bool:
        view = slot.view
        recent = (view.marks.get(sha, {}) for sha in list(view.candidates)[-_PEERS:])
        peers = [mean_value([m[t.digest] for t in probe if t.digest in m]) for m in recent]
        own = round(mean_value(marks) or 0.0, 12)
        ahead = sum(peer is not None and round(peer, 12) > own for peer in peers)
        return ahead < max(1, self._settings.exact_share * (len(peers) + 1))
