"""The release, which each leg of a run records."""

VERSION = "0.2.0"
