"""The parts of a prompt, where component authors import them from."""

from evolver.text.sections import Quote, Section

__all__ = ["Quote", "Section"]
