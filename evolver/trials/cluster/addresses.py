"""Where the cluster is, and whether it may be spoken to. Nothing here looks a name up."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import urlsplit

from evolver.errors import BadInput
from evolver.loopback import is_loopback
from evolver.settings.cluster import ClusterSettings

_SCHEDULER_PORT = 8786


class Address(NamedTuple):
    host: str
    port: int
    tls: bool

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'tls' if self.tls else 'tcp'}://{host}:{self.port}"


def scheduler_address(settings: ClusterSettings) -> Address:
    certified = any((settings.cluster_ca, settings.cluster_cert, settings.cluster_key))
    address = _parse("--cluster", settings.cluster or "", _SCHEDULER_PORT, tls=certified)
    if certified and not address.tls:
        raise BadInput(f"--cluster {address} would not use the certificates: write tls://")
    return address


def listening_address(settings: ClusterSettings, scheduler: Address) -> Address | None:
    if not settings.cluster_listen:
        return None
    address = _parse("--cluster-listen", settings.cluster_listen, 0, tls=scheduler.tls)
    if address.tls != scheduler.tls or address.host in ("0.0.0.0", "::"):
        raise BadInput(f"--cluster-listen needs a HOST[:PORT] that workers can dial, not {address}")
    return address


def _parse(flag: str, text: str, port: int, *, tls: bool) -> Address:
    try:
        url = urlsplit(text if "://" in text else f"{'tls' if tls else 'tcp'}://{text}")
        port = url.port or port
    except ValueError:
        url = urlsplit("")
    if url.scheme not in ("tcp", "tls") or not url.hostname or url.username or url.path.strip("/"):
        raise BadInput(f"{flag} {text!r} is not an address such as tls://HOST:PORT")
    address = Address(url.hostname, port, url.scheme == "tls")
    if not (address.tls or is_loopback(address.host)):
        raise BadInput(
            f"{flag} {address} is not on this machine, so it needs TLS: give --cluster a tls:// "
            "address, with --cluster-ca, --cluster-cert and --cluster-key"
        )
    return address
