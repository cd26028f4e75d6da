"""Telling this machine's own addresses from all others."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    """No name is looked up, so only `localhost` counts among names."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
