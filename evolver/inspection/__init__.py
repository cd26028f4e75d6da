"""Questions about a run: what it made, and why the winner won."""
