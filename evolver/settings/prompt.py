"""Settings for optimising a prompt."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class PromptSettings:
    agent: str | None = option(None, "What runs the prompt.")
