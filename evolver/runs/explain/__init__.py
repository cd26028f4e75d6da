"""What each edit of a winner is worth."""
