"""A prompt and its injected text, evolved one after the other."""
