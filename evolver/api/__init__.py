"""Runs from a script."""
