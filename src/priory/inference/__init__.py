"""The ways to answer a question about a network."""
