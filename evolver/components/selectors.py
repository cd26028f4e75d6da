"""Choosing who survives a generation."""

from __future__ import annotations

from collections.abc import Sequence

from archive.events import Standing
from evolver.settings.groups import Settings


class TopK:
    def __init__(self, settings: Settings) -> None:
        pass

    def survivors(self, pool: Sequence[Standing], count: int) -> Sequence[Standing]:
        return pool[:count]
