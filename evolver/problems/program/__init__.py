"""A plain program against the user's evaluator."""
