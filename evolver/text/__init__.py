"""Strings, the terminal, users' files, fences, a prompt's sections, and three-way merges."""
