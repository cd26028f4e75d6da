"""The requests that this process has sent, and that a stop should wait for."""

SECONDS = 25.0  # for which it waits: under the 30 after which a scheduler usually kills

awaited: set[object] = set()
