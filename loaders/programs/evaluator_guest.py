"""The child that runs an evaluator, of any kind."""

import importlib.util
import inspect
import json
import os
import sys
import tempfile  # noqa: F401  (most evaluators want these two, so the server loads them once)
import traceback  # noqa: F401
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from loaders.programs import results, shinka
from loaders.programs.handle import Program, ProgramError, Request
from loaders.programs.results import EvaluationResult

_STAGES = ("evaluate_stage1", "evaluate_stage2", "evaluate_stage3")
_BEST = "best_answer"


class Guest:
    def __init__(self, request: Request) -> None:
        self._request = request

    def prepare(self, path: str) -> None:
        self._path = path
        sys.dont_write_bytecode = True
        sys.argv = [path]
        sys.path.insert(0, os.path.dirname(path))
        _supply(("openevolve", "openevolve.evaluation_result"), EvaluationResult)
        helpers = (shinka.run_shinka_eval, shinka.load_program, shinka.save_json_results)
        _supply(("shinka", "shinka.core", "shinka.core.wrap_eval"), *helpers)

    def load(self) -> None:
        spec = importlib.util.spec_from_file_location("evaluation_module", self._path)
        assert spec and spec.loader, "the engine has checked that it is Python"
        self._module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._module)

    def describe(self) -> dict[str, Any]:
        """Its kind, and a native one's instances by name, each as JSON text."""
        if callable(getattr(self._module, "evaluate", None)):
            return {"native": False, "instances": []}
        if not callable(score := getattr(self._module, "score", None)):
            raise TypeError("it defines neither score(program) nor evaluate(program_path)")
        declare = getattr(self._module, "instances", None)
        wanted = ("program", "instance") if callable(declare) else ("program",)
        warm = self._warm_start()
        try:
            inspect.signature(score).bind(*wanted, **({_BEST: None} if warm else {}))
        except TypeError:
            having = "with" if callable(declare) else "without"
            raise TypeError(f"{having} instances(), write score({', '.join(wanted)})") from None
        if not callable(declare):
            return {"native": True, "instances": [], "warm_start": warm}
        declared = declare()
        named = declared.items() if isinstance(declared, Mapping) else enumerate(declared)
        instances = [
            [str(name), json.dumps(value, default=results.listed)] for name, value in named
        ]
        if not instances:
            raise ValueError("instances() gave none")
        return {"native": True, "instances": instances, "warm_start": warm}

    def score(self, source: str, instance: str, best_answer: str) -> dict[str, Any]:
        program = Program(source, self._request)
        arguments = [json.loads(instance)] if instance else []
        offer = {_BEST: json.loads(best_answer or "null")} if self._warm_start() else {}
        try:
            returned = self._module.score(program, *arguments, **offer)
            return results.from_native(returned, as_json=bool(offer))
        except ProgramError as error:
            texts = {"the program failed": str(error)}
            return {"score": None, "metrics": {}, "texts": texts, "answer": ""}

    def _warm_start(self) -> bool:
        return _BEST in inspect.signature(self._module.score).parameters

    def run_script(self, source: str, suffix: str) -> dict[str, Any]:
        folder = os.path.join(os.environ["TMPDIR"], "results")
        return shinka.evaluate(self._path, _save(source, suffix), folder)

    def evaluate(
        self, source: str, suffix: str, thresholds: list[float] | None, features: list[str]
    ) -> dict[str, Any]:
        """`thresholds` is None where stages are not to be used."""
        path = _save(source, suffix)
        if thresholds is None or not hasattr(self._module, _STAGES[0]):
            return results.from_openevolve(results.as_result(self._module.evaluate(path)), features)
        so_far = results.as_result(getattr(self._module, _STAGES[0])(path))
        for stage, threshold in zip(_STAGES[1:], thresholds, strict=False):
            reached = results.as_number(results.fitness(so_far.metrics, features))
            if not hasattr(self._module, stage) or reached is None or not reached >= threshold:
                break
            later = results.as_result(getattr(self._module, stage)(path))
            so_far.metrics |= later.metrics
            so_far.artifacts |= later.artifacts
        return results.from_openevolve(so_far, features)


def _save(source: str, suffix: str) -> str:
    path = os.path.join(os.environ["TMPDIR"], f"evolved_program{suffix}")
    with open(path, "x", encoding="utf-8", newline="") as file:
        file.write(source)
    return path


def _supply(modules: tuple[str, ...], *members: Any) -> None:
    """The names that a peer's evaluators import, so that the peer need not be installed."""
    for name in modules:
        module = sys.modules[name] = ModuleType(name)
        vars(module).update({member.__name__: member for member in members}, __path__=[])
        package, _, last = name.rpartition(".")
        if package:
            setattr(sys.modules[package], last, module)
