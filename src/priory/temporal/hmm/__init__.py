"""Algorithms for hidden Markov models, on arrays."""
