"""One candidate on one task: how it is run, what it is worth, and how sure a mean of them is."""
