"""The knowledge store: ideas, skills and cases."""
