"""The validation chain, and for each mode a contract with its fixed runtime."""
