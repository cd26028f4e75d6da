"""The gateway that every model call passes, and the back ends behind it."""
