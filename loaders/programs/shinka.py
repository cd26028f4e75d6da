"""ShinkaEvolve's evaluators: scripts that leave `metrics.json` and `correct.json` in a folder."""

import ast
import importlib.util
import json
import os
import runpy
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from loaders.programs import results

_SHOWN = ("public", "text_feedback")  # never `private`


def is_script(tree: ast.Module) -> bool:
    """Whether an evaluator takes `--results_dir`, and has no entry point of the other kinds."""
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name in ("score", "evaluate"):
            needed = [
                a.arg for a in node.args.args[: len(node.args.args) - len(node.args.defaults)]
            ]
            if needed in (["program"], ["program", "instance"], ["program_path"]):
                return False
    text = ast.dump(tree)
    return "'--results_dir'" in text or ("'results_dir'" in text and "'shinka" in text)


def evaluate(script: str, program: str, folder: str) -> dict[str, Any]:
    os.makedirs(folder)
    sys.argv = [script, "--program_path", program, "--results_dir", folder]
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as ending:
        if ending.code and not _read(folder, "correct.json"):
            raise
    metrics, verdict = _read(folder, "metrics.json"), _read(folder, "correct.json")
    public, feedback = (metrics.get(name) for name in _SHOWN)
    values = dict(public) if isinstance(public, dict) else {"public": public}
    values |= {results.COMBINED: metrics.get(results.COMBINED), "feedback": feedback or None}
    report = results.from_openevolve(results.EvaluationResult(values))
    if not (metrics or verdict):
        return report | {"texts": {"failed": "the evaluator wrote no metrics.json"}}
    if not verdict.get("correct", True):
        cause = results.shortened(str(verdict.get("error") or "the program is not correct"))
        return report | {"score": None, "texts": {**report["texts"], "failed": cause}}
    return report


def run_shinka_eval(
    program_path: str,
    results_dir: str,
    experiment_fn_name: str,
    num_runs: int,
    get_experiment_kwargs: Callable[[int], dict[str, Any]] | None = None,
    aggregate_metrics_fn: Callable[[list[Any]], dict[str, Any]] | None = None,
    validate_fn: Callable[[Any], tuple[bool, str | None]] | None = None,
    *unused: Any,
    **ignored: Any,
) -> tuple[dict[str, Any], bool, str | None]:
    """Stands in for `shinka.core`'s. It makes all runs, in turn, and draws nothing."""
    returned, seconds, complaints = [], [], []
    try:
        experiment = getattr(load_program(program_path), experiment_fn_name)
        for run in range(num_runs):
            keywords = get_experiment_kwargs(run) if get_experiment_kwargs else {"seed": run + 1}
            began = time.perf_counter()
            returned.append(experiment(**keywords))
            seconds.append(time.perf_counter() - began)
            valid, complaint = validate_fn(returned[-1]) if validate_fn else (True, None)
            complaints += [] if valid else [complaint or "the result is not valid"]
        metrics = aggregate_metrics_fn(returned) if aggregate_metrics_fn else {}
        error = f"Validation failed: {complaints[0]}" if complaints else None
    except Exception as failure:
        metrics, error = {results.COMBINED: 0.0}, f"{type(failure).__name__}: {failure}"
    metrics.pop("extra_data", None)
    metrics |= {
        "execution_time_mean": statistics.fmean(seconds or [0]),
        "execution_time_std": statistics.pstdev(seconds or [0]),
        "num_valid_runs": len(returned) - len(complaints),
        "num_invalid_runs": len(complaints),
        "all_validation_errors": list(dict.fromkeys(complaints)),
    }
    save_json_results(results_dir, metrics, error is None, error)
    return metrics, error is None, error


def load_program(program_path: str) -> Any:
    spec = importlib.util.spec_from_file_location("program", program_path)
    if not (spec and spec.loader):
        raise ImportError(f"{program_path} is not Python")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def save_json_results(
    results_dir: str, metrics: dict[str, Any], correct: bool, error: str | None = None
) -> None:
    os.makedirs(results_dir, exist_ok=True)
    for name, value in (("metrics", metrics), ("correct", {"correct": correct, "error": error})):
        with open(os.path.join(results_dir, f"{name}.json"), "w", encoding="utf-8") as file:
            json.dump(value, file, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))


def _read(folder: str, name: str) -> dict[str, Any]:
    try:
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}
