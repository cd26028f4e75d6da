"""Settings for evolving a program."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ProgramSettings:
    program_evaluator: str | None = option(None, "The evaluator's file.", flag=False, path=True)
    program_config: str | None = option(
        None, "The config file, which the evaluator may not read.", flag=False, path=True
    )
    program_timeout: float = option(
        300.0, "Seconds for one evaluation of a program.", minimum=0.01, main=True
    )
    program_import: tuple[str, ...] = option(
        (), "Let programs import this installed module too. Repeatable."
    )
    parallel_evaluations: int | None = option(
        None, "Evaluations at once. [default: one for each core]", minimum=1, resumable=True
    )
    cascade: bool = option(True, "Use evaluate_stage1..3 where they exist. [default: on]")
    cascade_thresholds: tuple[float, ...] = option(
        (0.5, 0.75, 0.9), "The score needed to go on, for each stage in turn. Repeatable."
    )
