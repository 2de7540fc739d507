"""Learning a graph from cases."""
