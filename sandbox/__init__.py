"""Run untrusted Python confined."""
