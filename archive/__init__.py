"""Store and query a run."""
