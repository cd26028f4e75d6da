"""Children that a coding agent or a person writes, outside the run."""
