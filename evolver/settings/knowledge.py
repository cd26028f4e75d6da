"""Settings of the knowledge store."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class KnowledgeSettings:
    knowledge: str | None = option(None, "A knowledge store: a file or a URL.")
