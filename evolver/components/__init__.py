"""The built-in parent pickers, evaluators, selectors and controllers."""
