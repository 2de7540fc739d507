"""Dynamic networks: one slice at a time, with a belief carried between them."""
