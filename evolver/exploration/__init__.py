"""Several lines of descent, and an architect that deliberates."""
