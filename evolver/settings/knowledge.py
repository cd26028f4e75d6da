"""The knowledge store, what a run takes from it, and what may become a skill."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True, repr=False)  # a URL may hold a password
class KnowledgeSettings:
    knowledge: str | None = option(
        None,
        "Learn from this store and add to it: a SQLite file, or a postgresql:// URL.",
        path=True,
        resumable=True,
    )
    organisation: str = option("default", "Whose records in the store to use.")
    recalls: int = option(4, "First proposals that may replay a stored case.", minimum=0)
    skills: bool = option(True, "Let the architect draw skills from successful work.")
    min_quality: float = option(0.6, "The quality that a skill needs.", minimum=0, maximum=1)
    auto_approve: bool = option(False, "Spare review to skills of quality 0.8 or more.")
    allowed_tools: tuple[str, ...] = option(
        (), "The only tools that a skill may use. [default: any harmless one]", flag=False
    )
    cooldown_minutes: float = option(
        60.0, "Between two skills from one agent.", minimum=0, flag=False
    )
    skills_per_hour: int = option(5, "The most from one agent.", minimum=0, flag=False)
    redis_url: str | None = option(
        None, "Keeps those two limits. [default: the store does]", secret=True, flag=False
    )
