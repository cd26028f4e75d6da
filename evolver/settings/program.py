"""Settings for evolving a program."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ProgramSettings:
    program_evaluator: str | None = option(None, "The evaluator's file.", flag=False, path=True)
