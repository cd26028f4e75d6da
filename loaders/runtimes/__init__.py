"""The fixed runtimes. They run in the engine, and call a candidate's methods over the wire."""
