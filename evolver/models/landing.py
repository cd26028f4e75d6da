"""The requests that this process has sent, and that a stop should wait for."""

SECONDS = 60.0  # for which it waits

awaited: set[object] = set()
