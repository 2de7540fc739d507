"""What to observe next, and what drove an answer."""
