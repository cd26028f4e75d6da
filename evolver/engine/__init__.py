"""The one loop, its four interfaces, and what runs before and after it."""
