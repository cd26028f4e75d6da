"""Wiring: assemble, start, resume, replay, forecast and publish a run."""
