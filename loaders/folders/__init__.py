"""A user's folder: read once, copied for each trial, and scored by a command."""
