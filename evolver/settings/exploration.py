"""Settings of the search along several lines."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ExplorationSettings:
    traces: int = option(1, "Lines of descent explored at once.", minimum=1)
    architect_weights: tuple[str, ...] = option(
        (), "MODEL=WEIGHT: fixed odds for an architect model. [default: by its gain per cost]"
    )
