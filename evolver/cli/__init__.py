"""The `evolver` command."""
