"""Skills drawn from successful work."""
