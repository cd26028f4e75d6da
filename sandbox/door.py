"""How well this kernel keeps a child that has a door from the rest of the network."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

from sandbox import kernel, landlock, seccomp


def gap() -> str | None:
    """One line on what else such a child can reach, or None if it can reach nothing else."""
    layers = kernel.layers()
    if layers.seccomp and layers.landlock and _can_supervise():
        return None
    reach = "the whole network"
    if layers.seccomp and layers.landlock >= landlock.TCP_ABI:
        reach = "the gateway's port on other hosts too"
    return f"Isolation is partial here: what can reach the gateway can reach {reach}."


@functools.cache
def _can_supervise() -> bool:
    """A filter holds only for its own thread, so one that ends at once can try."""

    def attempt() -> None:
        kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
        os.close(seccomp.Filter(seccomp.allowing_all()).enforce_with_listener())

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(attempt).exception() is None
