"""Prompts and injected text as candidates, and the agents that run them."""
