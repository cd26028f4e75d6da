"""The three-way merge, where component authors import it from."""

from evolver.text.merge import merge

__all__ = ["merge"]
