"""What a stop should wait for: the requests that this process has sent, then its report."""

SECONDS = 25.0  # for which it waits: under the 30 after which a scheduler usually kills

awaited: set[object] = set()
