"""Objectives that change during a run, and the person who reviews them."""
