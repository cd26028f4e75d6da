"""What earlier work has taught: ideas, skills and cases in one store."""
