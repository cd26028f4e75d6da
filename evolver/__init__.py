"""Evolve LLM protocols in a sandbox, with proof of the gain."""
