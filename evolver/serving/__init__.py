"""Using a protocol after its run: from Python, or as an endpoint."""
