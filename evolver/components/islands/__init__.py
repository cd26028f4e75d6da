"""Several lines of descent at once. The flags and the journal call an island a trace."""
