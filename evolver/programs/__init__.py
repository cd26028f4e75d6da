"""How a run on a plain program gets its settings."""
