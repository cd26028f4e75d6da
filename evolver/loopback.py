"""Telling this machine's own addresses from all others."""

import re
from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    """No name is looked up, so only `localhost` counts among names."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def names_loopback(host_header: str) -> bool:
    """On any port, since a tunnel may change it. Another name may have been rebound to loopback."""
    return is_loopback(re.sub(r":\d+$", "", host_header))
