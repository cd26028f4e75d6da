"""Settings of the components that are chosen by name."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ComponentSettings:
    patience: int = option(5, "Generations without a gain before early stopping.", minimum=1)
