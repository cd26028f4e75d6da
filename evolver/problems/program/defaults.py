"""The settings of a run on a program: flag, config file, environment, then what suits programs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evolver.errors import BadInput
from evolver.problems.program.openevolve_config import Config, is_openevolve, translate
from evolver.settings.config_file import ConfigFile
from evolver.settings.groups import Settings
from evolver.settings.merge import read_config, resolve
from evolver.settings.models import OFFLINE
from evolver.settings.schema import catalogue

# A program is scored in moments, so a child of a fresh parent is worth more than a busy model.
_WITH_A_MODEL = {"lookahead": 4}
# Blind edits are free, and most of them lead nowhere.
_OFFLINE = {"architect_model": OFFLINE, "rejection_streak": 400}
_OFFLINE_GENERATIONS = 50
_BUILD_MEMORY_MB = 4096  # compilers need more than programs do
_GRANTS = ("allow_read", "allow_env", "allow_gpu", "architect_command")


def config_beside(evaluator: Path) -> Path | None:
    paths = (evaluator.with_name(name) for name in ("config.yaml", "config.yml"))
    return next((path for path in paths if path.is_file()), None) if evaluator.name else None


def read_either(path: Path, *, asked_for: bool = True) -> Config:
    """A config file of ours, or of OpenEvolve's. In one that we merely found, strange keys warn."""
    config = _read_either(path, asked_for)
    for name in () if asked_for else _GRANTS:  # it may have come with a stranger's task
        if config.values.pop(name, None):
            config.warnings.append(f"{name} counts only in a file that --config names")
    return config


def _read_either(path: Path, asked_for: bool) -> Config:
    file = ConfigFile(path.expanduser())
    if not is_openevolve(file):
        try:
            return Config(read_config(path))
        except BadInput:
            if asked_for:
                raise
    return translate(file)


def program_flags(flags: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """Everything that `resolve` needs beside the environment."""
    given = config.values | dict(flags) | {"kind": "program"}
    if "architect_model" in flags and "architect_weights" not in flags:
        given.pop("architect_weights", None)  # they were for the config's models
    settings = resolve(given)
    program = settings.program
    given["allow_read"] = [os.path.abspath(os.path.expanduser(p)) for p in program.allow_read]
    if program.files and settings.run.initial:  # so that the run resumes from any folder
        from evolver.problems.folder import within  # slow to import

        given["files"] = within(Path(settings.run.initial).expanduser().resolve(), program.files)
    given["launch_dir"] = program.launch_dir or os.getcwd()
    if config.iterations is not None and "generations" not in given:
        size = settings.search.population_size
        if "population_size" not in given:  # so that the count comes out exactly
            size = next(n for n in range(size, 0, -1) if config.iterations % n == 0)
        given |= {"population_size": size, "generations": -(-config.iterations // size)}
    return _defaults(settings) | given


def _defaults(settings: Settings) -> dict[str, Any]:
    wanted: dict[str, Any] = dict(_WITH_A_MODEL)
    if settings.architect.outside(settings.models):
        wanted = {}
    elif settings.models.model("architect") in (None, OFFLINE):
        wanted = dict(_OFFLINE)
        if all(cap is None for cap in vars(settings.budget).values()):
            wanted["generations"] = _OFFLINE_GENERATIONS
    if settings.program.evaluate:
        wanted["memory_mb"] = _BUILD_MEMORY_MB
    wanted["temp_max"] = max(settings.heat.temp_base, settings.heat.temp_max)

    def is_unset(name: str) -> bool:
        setting = catalogue()[name]
        return bool(getattr(getattr(settings, setting.group), name) == setting.default)

    return {name: value for name, value in wanted.items() if is_unset(name)}
