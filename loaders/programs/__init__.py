"""Plain programs as candidates: their frozen text, their checks, and both kinds of evaluator."""
