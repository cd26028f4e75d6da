"""The default evaluator. Read `evaluator.py`, then `race.py`."""

from evolver.components.racing.evaluator import Racing

__all__ = ["Racing"]
