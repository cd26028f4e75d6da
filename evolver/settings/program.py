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
    launch_dir: str | None = option(None, "Where an evaluator's relative paths start.", flag=False)
    evaluate: str | None = option(
        None, "A shell command that builds and tests, and prints a score last.", main=True
    )
    run: str | None = option(
        None, "A shell command that starts the application in SEED, which is a folder.", main=True
    )
    stay_up: int = option(
        0,
        "Keep up to N processes of an application running, each answering a task on each line.",
        minimum=0,
    )
    files: tuple[str, ...] = option(
        (),
        "A glob of the folder's files that evolve; !GLOB takes some out. Repeatable. "
        "[default: those with EVOLVE-BLOCK comments]",
        main=True,
    )
    instances: str | None = option(
        None, "JSON values for --evaluate's stdin, some of which are held out.", path=True
    )
    minimize: bool = option(False, "Lower is better, as with seconds.", main=True)
    measurements: int | None = option(
        None,
        "The most times that each side is measured where the score varies; 1 measures once. "
        "[default: 12 to 256, by what fits in two minutes]",
        minimum=1,
        resumable=True,
    )
    allow_read: tuple[str, ...] = option(
        (), "Let confined code read this file or folder. Repeatable.", path=True
    )
    allow_env: tuple[str, ...] = option((), "Pass this variable to confined code. Repeatable.")
    allow_gpu: bool = option(False, "Let confined code use the GPU.")
    program_timeout: float = option(
        300.0, "Seconds for one evaluation of a program.", minimum=0.01, main=True
    )
    program_import: tuple[str, ...] = option(
        (), "Let programs import this installed module too. Repeatable."
    )
    parallel_evaluations: int | None = option(
        None,
        "Evaluations at once. [default: one for each core; one where the score varies]",
        minimum=1,
        resumable=True,
    )
    cascade: bool = option(True, "Use evaluate_stage1..3 where they exist. [default: on]")
    cascade_thresholds: tuple[float, ...] = option(
        (0.5, 0.75, 0.9), "The score needed to go on, for each stage in turn. Repeatable."
    )
    feature_dimensions: tuple[str, ...] = option(
        (), "Metrics that stay out of an OpenEvolve evaluator's mean.", flag=False
    )
