"""A prompt, and the agents that run one."""
