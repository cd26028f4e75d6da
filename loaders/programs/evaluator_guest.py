"""The child that runs an evaluator, of either kind."""

import functools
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

from loaders.programs import results
from loaders.programs.handle import Program, ProgramError, Request
from loaders.programs.results import EvaluationResult

_STAGES = ("evaluate_stage1", "evaluate_stage2", "evaluate_stage3")


class Guest:
    def __init__(self, request: Request) -> None:
        self._request = request

    def load(self, path: str) -> None:
        sys.dont_write_bytecode = True
        sys.argv = [path]
        sys.path.insert(0, os.path.dirname(path))
        sys.addaudithook(functools.partial(_allow_running, os.getcwd()))
        _supply_openevolve()
        spec = importlib.util.spec_from_file_location("evaluation_module", path)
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
        try:
            inspect.signature(score).bind(*wanted)
        except TypeError:
            having = "with" if callable(declare) else "without"
            raise TypeError(f"{having} instances(), write score({', '.join(wanted)})") from None
        if not callable(declare):
            return {"native": True, "instances": []}
        declared = declare()
        named = declared.items() if isinstance(declared, Mapping) else enumerate(declared)
        instances = [[str(name), json.dumps(value, default=_listed)] for name, value in named]
        if not instances:
            raise ValueError("instances() gave none")
        return {"native": True, "instances": instances}

    def score(self, source: str, instance: str) -> dict[str, Any]:
        program = Program(source, self._request)
        arguments = [json.loads(instance)] if instance else []
        try:
            return results.from_native(self._module.score(program, *arguments))
        except ProgramError as error:
            texts = {"the program failed": str(error)}
            return {"score": None, "metrics": {}, "texts": texts, "answer": ""}

    def evaluate(self, source: str, suffix: str, thresholds: list[float] | None) -> dict[str, Any]:
        """`thresholds` is None where stages are not to be used."""
        path = os.path.abspath(f"evolved_program{suffix}")
        with open(path, "x", encoding="utf-8", newline="") as file:
            file.write(source)
        if thresholds is None or not hasattr(self._module, _STAGES[0]):
            return results.from_openevolve(results.as_result(self._module.evaluate(path)))
        so_far = results.as_result(getattr(self._module, _STAGES[0])(path))
        for stage, threshold in zip(_STAGES[1:], thresholds, strict=False):
            reached = results.as_number(results.fitness(so_far.metrics))
            if not hasattr(self._module, stage) or reached is None or not reached >= threshold:
                break
            later = results.as_result(getattr(self._module, stage)(path))
            so_far.metrics |= later.metrics
            so_far.artifacts |= later.artifacts
        return results.from_openevolve(so_far)


def _listed(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"an instance must be JSON data, and a {type(value).__name__} is not")


def _allow_running(scratch: str, event: str, details: tuple[Any, ...]) -> None:
    """`chmod` does nothing here, so a linker's output is not executable until it is made anew."""
    if event != "subprocess.Popen":
        return
    _, arguments, folder, _ = details
    words = [os.fsdecode(argument) for argument in arguments]
    command = words[2].split() if words[1:2] == ["-c"] and len(words) > 2 else words
    path = os.path.abspath(os.path.join(os.fsdecode(folder or ""), *command[:1]))
    own = os.path.realpath(path).startswith(scratch + os.sep)
    if own and os.path.isfile(path) and not os.stat(path).st_mode & 0o100:
        with open(path, "rb") as old:
            os.unlink(path)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o700), "wb") as new:
                new.write(old.read())


def _supply_openevolve() -> None:
    package, module = ModuleType("openevolve"), ModuleType("openevolve.evaluation_result")
    vars(module).update(EvaluationResult=EvaluationResult)
    vars(package).update(EvaluationResult=EvaluationResult, evaluation_result=module, __path__=[])
    sys.modules.update({package.__name__: package, module.__name__: module})
