"""Settings for running trials on other machines."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    cluster: str | None = option(
        None, "Run trials on the workers of the Dask scheduler at this address.", resumable=True
    )
    cluster_ca: str | None = option(
        None, "The cluster's CA certificate. [default: Dask's setting]", path=True, resumable=True
    )
    cluster_cert: str | None = option(
        None, "This machine's certificate. [default: Dask's setting]", path=True, resumable=True
    )
    cluster_key: str | None = option(
        None, "The file of its private key. [default: Dask's setting]", path=True, resumable=True
    )
    cluster_listen: str | None = option(
        None,
        "HOST[:PORT] where workers reach this machine. [default: as the scheduler does, any port]",
        resumable=True,
    )
    cluster_timeout: float = option(
        60.0, "Seconds to wait for the scheduler, or with no worker.", minimum=0.1, resumable=True
    )
