"""The child's side of a scorer."""

import math
import random
from collections.abc import Callable
from numbers import Real
from typing import Any

from sandbox.restricted import compile_source, new_module


class Guest:
    def __init__(self, request: Callable[[Any], Any]) -> None:
        pass

    def load(self, source: str, imports: list[str]) -> None:
        self._code = compile_source(source)
        self._imports = imports

    def score(self, trial: dict[str, Any]) -> object:
        # Afresh for each trial, so that its result does not depend on the others in the batch.
        random.seed(0)
        module = new_module("scorer", self._imports)
        exec(self._code, vars(module))
        result = module.score(trial)
        if isinstance(result, dict):
            return {str(name): _plain(value) for name, value in result.items()}
        return _plain(result)


def _plain(value: object) -> float | str:
    return float(value) if isinstance(value, Real) and math.isfinite(value) else repr(value)[:60]
