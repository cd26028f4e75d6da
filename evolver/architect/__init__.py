"""Generators: what writes the next candidate."""
