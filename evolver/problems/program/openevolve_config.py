"""Read OpenEvolve's config.yaml as settings of ours."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from evolver.errors import BadInput
from evolver.settings.config_file import ConfigFile
from evolver.settings.merge import anchored
from evolver.settings.schema import catalogue, groups

_RENAMED = {
    "random_seed": "seed",
    "llm.api_base": "base_url",
    "llm.api_key": "api_key",
    "llm.temperature": "temp_base",
    "llm.max_tokens": "architect_max_tokens",
    "prompt.system_message": "description",
    "evaluator.timeout": "program_timeout",
    "evaluator.cascade_evaluation": "cascade",
    "evaluator.cascade_thresholds": "cascade_thresholds",
    "evaluator.parallel_evaluations": "parallel_evaluations",
    "database.feature_dimensions": "feature_dimensions",
}
_SECTIONS = ("llm", "prompt", "evaluator", "database")
_TELLTALES = (
    *("llm", "database", "max_iterations", "random_seed", "diff_based_evolution", "language"),
    *("checkpoint_interval", "log_level", "max_code_length", "file_suffix"),
)
_VARIABLE = re.compile(r"\$\{([^}]+)\}")


@dataclass
class Config:
    values: dict[str, Any] = field(default_factory=dict)  # checked, by our flat names
    iterations: int | None = None
    warnings: list[str] = field(default_factory=list)


def is_openevolve(file: ConfigFile) -> bool:
    prompt = file.data.get("prompt")
    return (
        any(key in file.data for key in _TELLTALES)
        or isinstance(file.data.get("evaluator"), dict)
        or (isinstance(prompt, dict) and not prompt.keys() <= catalogue().keys())
    )


def translate(file: ConfigFile) -> Config:
    """Settings of ours may stand beside OpenEvolve's keys, and then they win."""
    config = Config()
    left = {key: value for key, value in _flat(file.data) if value is not None}

    def checked(key: str, like: str, value: Any) -> Any:
        return catalogue()[like].check(value, f"{file.where(key.rpartition('.')[2])}: {key}")

    if "max_iterations" in left:
        config.iterations = checked("max_iterations", "generations", left.pop("max_iterations"))
    if (key := "diff_based_evolution") in left:
        config.values["edit_form"] = "diff" if checked(key, "cascade", left.pop(key)) else "whole"
    if weights := _models(file, left, config.warnings):
        config.values["architect_model"] = ",".join(weights)
        if len(weights) > 1:
            config.values["architect_weights"] = tuple(f"{n}={w:g}" for n, w in weights.items())
    if found := _VARIABLE.fullmatch(str(left.get("llm.api_key"))):
        left["llm.api_key"] = os.environ.get(found[1]) or None
        if not left["llm.api_key"]:
            config.warnings.append(f"llm.api_key names the variable {found[1]}, which is not set")
    for key, name in _RENAMED.items():
        if (value := left.pop(key, None)) is not None:
            config.values[name] = checked(key, name, value)
    if isinstance(target := left.get("target_score"), str) and target.isidentifier():
        del left["target_score"]  # one of OpenEvolve's generators writes a metric's name here
        config.warnings.append(f"target_score is {target} and no number, so it has no effect")
    for key in list(left):
        group, _, name = key.replace("-", "_").rpartition(".")
        if (setting := catalogue().get(name)) and group in ("", setting.group):
            value = checked(key, name, left.pop(key))
            config.values[name] = anchored(setting, value, file.path.parent)
    if unused := dict.fromkeys("database" if k.startswith("database.") else k for k in left):
        config.warnings.append(f"these keys have no effect here: {', '.join(unused)}")
    return config


def _flat(data: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, dict) and key in (*_SECTIONS, *groups()):
            yield from ((f"{key}.{inner}", item) for inner, item in value.items())
        else:
            yield key, value


def _models(file: ConfigFile, left: dict[str, Any], warnings: list[str]) -> dict[str, float]:
    """The weights by name. Takes their keys out of `left`, and may put in the endpoint's."""
    where = f"{file.where('llm')}: "
    listed = left.pop("llm.models", [])
    if not isinstance(listed, list) or not all(isinstance(m, dict) for m in listed):
        raise BadInput(f"{where}llm.models must be a list of models, each with a name")
    models = [dict(model) for model in listed]
    for rank, usual in (("primary", 1.0), ("secondary", 0.2)):
        weight = left.pop(f"llm.{rank}_model_weight", usual)
        if name := left.pop(f"llm.{rank}_model", None):
            models.append({"name": name, "weight": weight})

    weights: dict[str, float] = {}
    shared = {key: left.get(f"llm.{key}") for key in ("api_base", "api_key")}
    for model in models:
        name = model.pop("name", None)
        if not isinstance(name, str) or not name.strip() or "," in name:
            raise BadInput(f"{where}each model needs one name")
        weight = catalogue()["budget_usd"].check(model.pop("weight", 1), f"{where}{name}'s weight")
        endpoint = {f"llm.{key}": model.pop(key, None) or value for key, value in shared.items()}
        if weight == 0:
            continue
        if weights and any(left[key] != value for key, value in endpoint.items()):
            warnings.append(f"{name} is left out: all models must share the first one's endpoint")
            continue
        left |= endpoint | {f"llm.models.{key}": value for key, value in model.items()}
        weights[name] = weights.get(name, 0.0) + (weight or 1.0)
    return weights
