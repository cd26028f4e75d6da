"""Settings of experiment tracking."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class TrackingSettings:
    track: Literal["mlflow"] | None = option(
        None, "Log the run to the store that MLFLOW_TRACKING_URI names.", resumable=True
    )
