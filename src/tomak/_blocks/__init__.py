"""What the five kinds of blocks have in common."""
