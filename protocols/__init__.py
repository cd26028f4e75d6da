"""What a seed inherits."""
