"""What `evolver program` needs around the loop: its settings, and why a seed fails."""
