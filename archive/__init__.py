"""Store and query a run: sources by hash, the journal, lineage and parent sampling."""

from archive.sampling import select

__all__ = ["select"]
