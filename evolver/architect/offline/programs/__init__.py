"""The offline architect's operators for plain programs. They know no problem, only code."""
