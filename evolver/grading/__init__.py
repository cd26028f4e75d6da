"""Graders: what turns an answer into a score."""
