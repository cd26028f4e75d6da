"""Seed protocols, each one readable file."""
