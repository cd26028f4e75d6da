"""Settings for running trials on other machines."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    cluster: str | None = option(None, "The address of a Dask scheduler.", resumable=True)
